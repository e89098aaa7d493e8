package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.support.FleetSize;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Charges that reach a real Redis after their request, from real servers. */
@Tag("servers")
class ToleranceTest extends TwoInstances {

    private static final String[] CONFIGURATION = {
        "ratelimit.tolerance=10%",
        "ratelimit.rules.api.path=/api",
        "ratelimit.rules.api.limit=1000/30d",
        "ratelimit.rules.login.path=/login",
        "ratelimit.rules.login.limit=100/30d",
        "ratelimit.rules.login.on-store-failure=closed",
        "ratelimit.rules.tokens.programmatic=true",
        "ratelimit.rules.tokens.limit=1000/month",
        "ratelimit.rules.tokens.tolerance=0%",
        "ratelimit.rules.open.programmatic=true",
        "ratelimit.rules.open.limit=1000/month, 5 concurrent",
        "ratelimit.rules.open.on-store-failure=open"
    };

    ToleranceTest() {
        super(CONFIGURATION);
    }

    @BeforeEach
    void instancesHaveCountedOneAnother() {
        List.of(first, second).forEach(ToleranceTest::awaitCount);
    }

    @Test
    void floodOverTwoInstancesGetsTheLimitAndAtMostItsTolerance() {
        double before = admittedLocally(first);

        List<Integer> statuses = Parallel.run(
                1300,
                8,
                i -> (i % 2 == 0 ? first : second).call("/api", "flood").status());

        assertThat(statuses).containsOnly(200, 429);
        assertThat(Collections.frequency(statuses, 200)).isBetween(1000, 1100);
        assertThat(admittedLocally(first)).isGreaterThan(before);

        ok(first.delete(CLIENTS + "?client=flood"));
        eventually(() -> assertThat(second.call("/api", "flood").remaining()).isGreaterThan(900));
    }

    @Test
    void defaultPassesOverARuleThatMustBeExact() {
        assertThat(Collections.frequency(first.calls(110, "/login", "guesser"), 200))
                .isEqualTo(100);
        assertThat(first.read(RULES + "login", "/tolerance")).isEqualTo("0%");
        assertThat(first.read(RULES + "api", "/tolerance")).isEqualTo("10%");
    }

    @Test
    void toleranceIsSetLiveAndRefusedWhereItCannotHold() {
        first.change(RULES + "live", "{'path':'/live','tolerance':'2.5%'}");

        eventually(() -> assertThat(second.read(RULES + "live", "/tolerance")).isEqualTo("2.5%"));
        assertError(first.post(RULES + "live", "{'ban':'1h'}"), 400, "A rule with a ban stays exact");
    }

    @Test
    void shutdownSendsWhatIsUnsent() {
        try (Instance third = Instance.on(store, CONFIGURATION)) {
            awaitCount(third);
            IntStream.range(0, 5).forEach(i -> limiter(third).tryAcquire("api", Client.of("leaver")));
            assertThat(admittedLocally(third)).isPositive();
        }

        assertThat(limiter(first).peek("api", Client.of("leaver")).remaining()).isEqualTo(995);
    }

    @Test
    void monthsAreChargedForAnOutageWhenRedisIsBack() {
        Client client = Client.of("steady");
        RateLimiter limiter = limiter(first);
        store.kill();
        eventually(() -> assertThat(limiter.peek("tokens", client).degraded()).isTrue());

        for (String rule : List.of("tokens", "open")) {
            IntStream.range(0, 4).forEach(i -> limiter.call(rule, client, () -> "done"));
            limiter.tryAcquire(rule, client).settle(100);
            limiter.tryAcquire(rule, client).settle(0);
        }
        store.restart();
        eventually(() ->
                assertThat(limiter(second).peek("tokens", client).degraded()).isFalse());

        eventually(() -> assertThat(limiter(second).usage(client))
                .filteredOn(usage -> usage.limit().endsWith("/month"))
                .extracting(usage -> usage.used())
                .containsExactly(104L, 104L));
    }

    private static void awaitCount(Instance instance) {
        eventually(
                () -> assertThat(instance.app().bean(FleetSize.class).isKnown()).isTrue());
    }

    private static RateLimiter limiter(Instance instance) {
        return instance.app().bean(RateLimiter.class);
    }

    private static double admittedLocally(Instance instance) {
        return instance.app()
                .bean(MeterRegistry.class)
                .get("ratelimit.local.admissions")
                .functionCounter()
                .count();
    }
}
