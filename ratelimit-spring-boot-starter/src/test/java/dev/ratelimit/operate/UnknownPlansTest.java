package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Shop.usedThisMonth;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.app.Reply;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.util.StringUtils;

/** Not knowing a customer's plan is not the free plan. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class UnknownPlansTest {
    private static final String[] PLANS = {
        "ratelimit.plans.free=60/min, 10/month",
        "ratelimit.plans.paid=6000/min, 5000/month",
        "ratelimit.rules.api.notify-at=80%, 100%"
    };

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private final Shop shop = new Shop();

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void instanceThatHasJustStartedKnowsEveryCustomerThatAnyHasServed(boolean throwing, CapturedOutput log) {
        Instance warm = start("ratelimit.client.lookup-cache=50ms");
        IntStream.range(0, 20).forEach(i -> shop.database.put("customer-" + i, "paid"));
        assertThat(Parallel.run(
                        240, 4, i -> warm.call("/api/x", "customer-" + i % 20).status()))
                .containsOnly(200);
        Instance cold = start("ratelimit.client.lookup-cache=50ms");
        shop.database.down = throwing;
        CompletableFuture<Boolean> slow = throwing ? new CompletableFuture<>() : shop.database.stall();

        assertThat(Parallel.run(
                        100, 20, i -> cold.call("/api/x", "customer-" + i % 20).status()))
                .containsOnly(200);

        eventually(() -> {
            usedThisMonth(cold, "customer-0");
            assertThat(cold.read("/actuator/health", "/components/ratelimit/details/lookup"))
                    .contains(throwing ? "threw" : "slow");
        });
        assertThat(IntStream.range(0, 20).mapToLong(i -> usedThisMonth(cold, "customer-" + i)))
                .containsOnly(17L);
        assertThat(shop.events).isEmpty();
        slow.complete(true);
        eventually(() -> assertThat(cold.app().get("/actuator/prometheus").body())
                .containsPattern("ratelimit_lookups_total\\{result=\"" + (throwing ? "failed" : "slow") + "\"} [1-9]"));
        assertThat(log.getOut().lines().filter(line -> line.contains("Known customers keep their last plan")))
                .hasSizeBetween(1, 2);
    }

    @Test
    void deployDoesNotFallOnTheDatabase() {
        shop.database.put("ann", "paid");
        start().call("/api/x", "ann");

        // While it is still connecting, an instance rightly asks the database rather than keep a caller waiting.
        Instance fresh = start();
        fresh.call("/api/x", "bob");

        assertThat(fresh.call("/api/x", "ann").number("X-RateLimit-Limit")).isEqualTo(5000);
        assertThat(shop.database.queriesFor("ann")).isOne();
    }

    @Test
    void unknownPlanIsAddedToAnOpenMonthAndIsNeitherJudgedNorAnnounced() {
        shop.database.put("ann", "paid");
        start().calls(12, "/api/x", "ann");
        forgetAnswers();
        Instance cold = start();
        shop.database.down = true;

        assertThat(cold.calls(15, "/api/x", "ann")).containsOnly(200);

        shop.database.down = false;
        eventually(() -> assertThat(cold.call("/api/status/500", "ann").number("X-RateLimit-Limit"))
                .isEqualTo(5000));
        eventually(() -> assertThat(usedThisMonth(cold, "ann")).isEqualTo(27));
        assertThat(shop.events).isEmpty();
    }

    @Test
    void unknownPlanOpensNoMonthAndAPlanThatIsNotConfiguredIsUnknown() {
        Instance instance = start();
        shop.database.put("bob", "platinum");
        Object before = REDIS.command("KEYS", "*:month*");

        assertThat(instance.calls(15, "/api/x", "bob")).containsOnly(200);
        shop.database.down = true;
        assertThat(instance.calls(15, "/api/x", "ann")).containsOnly(200);

        assertThat((List<?>) REDIS.command("KEYS", "*:month*")).hasSameSizeAs((List<?>) before);
        assertThat(shop.events).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "1/day"})
    void strangerWhomTheDefaultPlanDoesNotAdmitIsAskedBackInSeconds(String free) {
        Instance instance = shop.start(REDIS, "ratelimit.plans.free=" + free);
        instance.call("/api/x", "invented");
        assertThat(instance.call("/api/x", "invented").status()).isEqualTo(429);
        shop.database.down = true;

        Reply reply = instance.call("/api/x", "ann");

        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.number("Retry-After")).isBetween(1L, 5L);
    }

    @Test
    void answerThatHasExpiredRefusesNobodyBeforeItsRenewalHasHadItsTime() {
        Instance instance = start("ratelimit.client.lookup-cache=1ms");
        shop.database.put("ann", "free");
        assertThat(instance.calls(11, "/api/x", "ann")).endsWith(200, 429);
        eventually(() -> assertThat(shop.events).hasSize(2));
        shop.database.put("ann", "paid");
        shop.database.stall().completeOnTimeout(true, 300, TimeUnit.MILLISECONDS);

        assertThat(instance.call("/api/x", "ann").status()).isEqualTo(200);
    }

    @Test
    void upgradeThatCannotBeLookedUpIsNotJudgedByTheOldMonthOnAnyInstance() {
        Instance first = start();
        shop.database.put("ann", "free");
        first.calls(10, "/api/x", "ann");
        shop.database.down = true;

        first.app().bean(RateLimiter.class).refresh(Client.of("ann"));

        assertThat(first.calls(2, "/api/x", "ann")).containsOnly(200);
        assertThat(start().calls(2, "/api/x", "ann")).containsOnly(200);
    }

    @Test
    void refusalUnderAnAnswerThatCouldNotBeRenewedAsksTheCustomerBackInSeconds() {
        Instance instance = start("ratelimit.client.lookup-cache=1ms");
        shop.database.put("ann", "free");
        assertThat(instance.calls(10, "/api/x", "ann")).containsOnly(200);
        assertThat(instance.call("/api/x", "ann").number("Retry-After")).isGreaterThan(5);
        shop.database.down = true;

        assertThat(instance.call("/api/x", "ann").number("Retry-After")).isBetween(1L, 5L);
    }

    @Test
    void refreshDuringAnOutageReachesTheOtherInstancesAfterIt() {
        Instance first = start();
        Instance second = start();
        shop.database.put("ann", "free");
        assertThat(second.calls(11, "/api/x", "ann")).endsWith(200, 429);
        shop.database.put("ann", "paid");

        REDIS.freeze();
        try {
            eventually(() -> assertThat(
                            first.call("/api/x", "other").status() + first.read("/actuator/ratelimit", "/store/state"))
                    .endsWith("down"));
            first.app().bean(RateLimiter.class).refresh(Client.of("ann"));
        } finally {
            REDIS.thaw();
        }

        eventually(() -> assertThat(second.call("/api/x", "ann").status()).isEqualTo(200));
    }

    @ParameterizedTest
    @ValueSource(strings = {"0", "2/day"})
    void customersWithAMonthInTheFirstFormatAreServedAndCountedWhileTheLookupFails(String free) {
        Instance instance = shop.start(REDIS, "ratelimit.plans.free=" + free, PLANS[1]);
        String prefix = instance.app().bean(Settings.class).store().keyPrefix();
        List<String> customers = List.of("ann", "bob", "cleo");
        for (String customer : customers) {
            shop.database.put(customer, "paid");
            countInFirstFormat(prefix, customer);
        }
        shop.database.down = true;

        assertThat(customers.stream().flatMap(customer -> instance.calls(2, "/api/x", customer).stream()))
                .containsOnly(200);

        shop.database.down = false;
        eventually(() -> assertThat(instance.call("/api/status/500", "ann").number("X-RateLimit-Limit"))
                .isEqualTo(5000));
        eventually(() -> assertThat(usedThisMonth(instance, "ann")).isEqualTo(42));
    }

    @Test
    void resetCoversWhatWasOnlyJustCountedInTheFirstFormat() {
        Instance instance = start();
        shop.database.put("dora", "paid");
        instance.calls(2, "/api/x", "dora");
        String prefix = instance.app().bean(Settings.class).store().keyPrefix();
        countInFirstFormat(prefix, "dora");

        instance.app().bean(RateLimiter.class).reset("api", Client.of("dora"));

        // A new instance reads the former counts at its first call.
        Instance other = start();
        other.calls(1, "/api/x", "dora");
        assertThat(usedThisMonth(other, "dora")).isEqualTo(1);
    }

    private static void countInFirstFormat(String prefix, String customer) {
        String key = prefix + ":{" + Key.of(KeyValue.id(customer)).digest() + "}:api:mo";
        long end = Months.UTC.around(System.currentTimeMillis()).end();
        REDIS.command(
                "EVAL",
                "redis.call('SET', KEYS[1], struct.pack('>c3i8i8', 'mo1', ARGV[1], 40))",
                "1",
                key,
                Long.toString(end));
    }

    private Instance start(String... more) {
        return shop.start(REDIS, StringUtils.concatenateStringArrays(PLANS, more));
    }

    private static void forgetAnswers() {
        REDIS.command(
                "EVAL",
                "for _, key in ipairs(redis.call('KEYS', '*_subscription')) do redis.call('DEL', key) end",
                "0");
    }
}
