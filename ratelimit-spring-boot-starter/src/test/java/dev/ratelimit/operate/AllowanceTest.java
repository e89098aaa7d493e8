package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Shop.usedThisMonth;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Subscription;
import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.StoreProcess;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** A plan's month is the customer's. */
@ParameterizedClass
@ValueSource(strings = {"memory", "redis", "postgres"})
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Tag("servers")
class AllowanceTest {
    @Parameter
    String type;

    private StoreProcess store;
    private Shop shop;
    private Instance instance;
    private String ann;

    @BeforeParameterizedClassInvocation
    void start() {
        store = type.equals("memory") ? null : type.equals("redis") ? RedisProcess.start() : PostgresProcess.start();
        shop = new Shop();
        instance = shop.start(
                store,
                "ratelimit.postgres.timeout=10s",
                "ratelimit.redis.timeout=10s",
                "ratelimit.plans.paid=600/min, 10/month, 1 concurrent",
                "ratelimit.plans.pro=6000/min, 1000/month",
                "ratelimit.plan-extends.pro=paid",
                "ratelimit.rules.api.notify-at=80%, 100%",
                "ratelimit.rules.writes.path=/writes, /api/both",
                "ratelimit.rules.trial.path=/trial",
                "ratelimit.rules.trial.shadow=true",
                "ratelimit.rules.tokens.programmatic=true");
    }

    @AfterParameterizedClassInvocation
    void stop() {
        shop.close();
        Optional.ofNullable(store).ifPresent(StoreProcess::close);
    }

    @BeforeEach
    void signUp() {
        ann = "ann-" + UUID.randomUUID();
        shop.database.put(ann, "paid");
        List.of(RULES + "api", PLANS + "paid").forEach(instance::delete);
        instance.delete(Instance.OVERVIEW);
    }

    @Test
    void rulesShareOneMonthWhichARequestPaysOnceHoweverManyItMeets() {
        assertThat(Stream.of("/api/x", "/writes", "/api/both", "/api/report", "/trial")
                        .flatMap(path -> instance.calls(2, path, ann).stream()))
                .containsOnly(200);

        assertThat(usedThisMonth(instance, ann)).isEqualTo(8);
        assertThat(instance.calls(3, "/writes", ann)).containsExactly(200, 200, 429);
        eventually(() -> assertThat(sharesAnnounced()).containsExactlyInAnyOrder(0.8, 1.0));
    }

    @Test
    void rulesShareThePlansPermitsAndACallInsideAnotherNeedsNoneOfItsOwn() {
        Decision held = limiter().tryAcquire("tokens", Client.of(ann));
        assertThat(instance.call("/writes", ann).status()).isEqualTo(429);
        held.release();

        assertThat(limiter().call("api", Client.of(ann), () -> limiter().call("tokens", Client.of(ann), () -> "done")))
                .isEqualTo("done");
        assertThat(instance.call("/writes", ann).status()).isEqualTo(200);
        assertThat(usedThisMonth(instance, ann)).isEqualTo(3);
    }

    @Test
    void requestThatEndsInAServerErrorOrInThisLimitersRefusalCostsNoMonth() {
        assertThat(Stream.of("status/500", "status/503", "throws", "status/404", "scarce", "scarce", "asks")
                        .map(path -> instance.call("/api/" + path, ann).status()))
                .containsExactly(500, 503, 500, 404, 200, 429, 429);

        eventually(() -> assertThat(usedThisMonth(instance, ann)).isEqualTo(2));
    }

    @Test
    void emptyReplyHasGivenItsPermitBackWhenItArrives() {
        assertThat(instance.calls(200, "/api/status/500", ann)).containsOnly(500);
    }

    @Test
    void modeShadowGoesOnSpendingTheMonthOnceARequest() {
        shop.database.put(ann, "pro");
        instance.change(Instance.OVERVIEW, "{'mode':'shadow'}");

        instance.calls(3, "/api/both", ann);

        eventually(() -> assertThat(usedThisMonth(instance, ann)).isEqualTo(3));
    }

    @Test
    void ownLimitReplacesOnlyTheKindsThatItNames() {
        shop.database.accounts.put(ann, Subscription.of("paid").withLimit("api", "500/min"));
        shop.database.accounts.put("boundless", Subscription.of("paid").withLimit("api", "500/min, no month"));

        instance.calls(5, "/writes", ann);

        assertThat(instance.calls(6, "/api/x", ann)).containsExactly(200, 200, 200, 200, 200, 429);
        assertThat(instance.calls(12, "/api/x", "boundless")).containsOnly(200);
    }

    @Test
    void largerMonthUnderOneRuleGoesOnFromTheAllowanceAndIsAddedToItAfterwards() {

        instance.calls(8, "/api/x", ann);

        instance.change(RULES + "api", "{'plans':'paid=12/month'}");
        assertThat(instance.calls(5, "/api/x", ann)).containsExactly(200, 200, 200, 200, 429);
        instance.delete(RULES + "api");

        eventually(() -> assertThat(usedThisMonth(instance, ann)).isEqualTo(12));
    }

    @Test
    void liveLimitReplacesOnlyTheKindsThatItNames() {
        instance.calls(4, "/api/x", ann);

        assertThat(plansAfter("{'plans':'paid=5/s'}"))
                .containsExactly("5/s, 10/month, 1 concurrent", "6000/min, 1000/month");
        assertThat(usedThisMonth(instance, ann)).isEqualTo(4);
        instance.delete(RULES + "api");
        assertThat(plansAfter("{'limit':'9/s'}")).containsExactly("9/s, 10/month, 1 concurrent", "9/s, 1000/month");
        assertThat(usedThisMonth(instance, ann)).isEqualTo(4);
        assertThat(plansAfter("{'limit':'unlimited month'}")).containsExactly("9/s, 1 concurrent", "9/s");
        assertThat(plansAfter("{'limit':'8/s','for':'1h'}")).containsExactly("8/s, 1 concurrent", "8/s");
        assertThat(instance.change(PLANS + "paid", "{'limit':'7/s'}")
                        .get("limit")
                        .asString())
                .isEqualTo("7/s, 10/month, 1 concurrent");
    }

    @Test
    void eventsFollowWhatWasUsedAndNotWhatWasEstimated() {
        shop.database.put(ann, "pro");

        Decision estimate = limiter().tryAcquire("tokens", Client.of(ann), 1000);
        assertThat(instance.call("/api/x", ann).status()).isEqualTo(429);
        estimate.settle(20);
        limiter().tryAcquire("tokens", Client.of(ann), 900).settle(790);
        eventually(() -> assertThat(sharesAnnounced()).containsExactly(0.8));
        limiter().tryAcquire("tokens", Client.of(ann), 100).settle(190);

        eventually(() -> assertThat(events().map(QuotaThresholdEvent::used)).containsExactly(810L, 1000L));
    }

    private List<String> plansAfter(String change) {
        JsonNode plans = instance.change(RULES + "api", change).get("plans");
        return List.of(plans.get("paid").asString(), plans.get("pro").asString());
    }

    private Stream<Double> sharesAnnounced() {
        return events().map(QuotaThresholdEvent::share);
    }

    private Stream<QuotaThresholdEvent> events() {
        return shop.events.stream()
                .filter(event -> event.client().map(Client::id).equals(Optional.of(ann)));
    }

    private RateLimiter limiter() {
        return instance.app().bean(RateLimiter.class);
    }
}
