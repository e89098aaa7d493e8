package dev.ratelimit.operate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;

import dev.ratelimit.Client;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.time.YearMonth;
import java.time.ZoneOffset;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.context.event.EventListener;
import org.springframework.test.web.servlet.MockMvc;
import org.springframework.test.web.servlet.setup.MockMvcBuilders;
import org.springframework.web.servlet.function.RouterFunction;

/** What customers have used, on two instances and a real Redis. */
@Tag("servers")
class UsageTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final App ONE = start(REDIS.url());

    @AutoClose
    private static final App TWO = start(REDIS.url());

    private final String id = UUID.randomUUID().toString();

    static class Warnings {

        static final List<QuotaThresholdEvent> HEARD = new CopyOnWriteArrayList<>();
        static final List<String> THREADS = new CopyOnWriteArrayList<>();

        @EventListener
        void hear(QuotaThresholdEvent event) {
            THREADS.add(Thread.currentThread().getName());
            HEARD.add(event);
        }
    }

    @Test
    void fleetPublishesEachThresholdOnceOffTheRequestsThread() {
        Parallel.run(60, 8, i -> (i % 2 == 0 ? ONE : TWO).get("/api/a", "X-Key", id));

        await().atMost(Duration.ofSeconds(30))
                .during(Duration.ofMillis(500))
                .untilAsserted(() -> assertThat(Warnings.HEARD)
                        .filteredOn(event -> event.client().equals(Optional.of(Client.of(id, "free"))))
                        .allMatch(event -> event.periodEnd().getEpochSecond() == endOfMonth())
                        .extracting(QuotaThresholdEvent::share)
                        .containsExactlyInAnyOrder(0.5, 1.0));
        assertThat(Warnings.THREADS).allMatch(name -> name.startsWith("ratelimit-quota-"));
    }

    @Test
    void liveRuleHasAMonthPermitsAStatusAndThresholdsOnEveryInstance() {
        String body = "{'path':'/live','limit':'2/month, 9 concurrent','status':503,'notifyAt':'100%'}";
        assertThat(ONE.postJson("/actuator/ratelimit/rules/live", body.replace('\'', '"'))
                        .status())
                .isEqualTo(200);
        await().until(() -> TWO.get("/actuator/ratelimit/rules/live").status() == 200);

        assertThat(TWO.statuses(3, "/live", "X-Key", id)).containsExactly(200, 200, 503);
        await().untilAsserted(() -> assertThat(Warnings.HEARD)
                .extracting(QuotaThresholdEvent::rule, QuotaThresholdEvent::used)
                .containsOnlyOnce(tuple("live", 2L)));

        ONE.send("DELETE", "/actuator/ratelimit/rules/live", "");
        await().until(() -> TWO.get("/actuator/ratelimit/rules/live").status() == 404);
    }

    @Test
    void callerReadsTheirOwnUsageOnAnyInstanceEvenWithTheQuotaSpent() {
        assertThat(ONE.statuses(21, "/api/a", "X-Key", id)).endsWith(200, 429);

        Reply reply = TWO.get("/api/rate_limit", "X-Key", id);

        assertThat(reply.json().at("/limits/0").toString())
                .isEqualTo("{\"rule\":\"api\",\"limit\":\"20/month\",\"used\":20,\"remaining\":0,\"reset\":"
                        + endOfMonth() + "}");
        assertThat(TWO.get("/api/rate_limit", "X-Key", id + "-other")
                        .json()
                        .at("/limits/0/used")
                        .asLong())
                .isZero();
        await().untilAsserted(() -> assertThat(TWO.bean(RateLimiter.class).usage(Client.of(id)))
                .extracting(Usage::limit, Usage::remaining)
                .containsExactly(tuple("20/month", 0L), tuple("50 concurrent", 50L)));
    }

    @Test
    void usageIsStillShownInShadowModeButNotWhenTheLimiterIsOff() {
        RateLimiter limiter = ONE.bean(RateLimiter.class);
        try {
            ONE.postJson("/actuator/ratelimit", "{\"mode\":\"shadow\",\"scope\":\"instance\"}");
            assertThat(limiter.usage(Client.of(id))).hasSize(2);
            ONE.postJson("/actuator/ratelimit", "{\"mode\":\"off\",\"scope\":\"instance\"}");
            assertThat(limiter.usage(Client.of(id))).isEmpty();
        } finally {
            ONE.send("DELETE", "/actuator/ratelimit?scope=instance", "");
        }
        assertThat(limiter.usage(Client.of(id))).hasSize(2);
    }

    @Test
    void pollingAsksRedisOnceASecondAndCatchesUp() {
        long before = REDIS.calls("zcount");
        long began = System.nanoTime();
        assertThat(Parallel.run(
                        200, 8, i -> ONE.get("/api/rate_limit", "X-Key", id).status()))
                .containsOnly(200);

        assertThat(REDIS.calls("zcount") - before).isBetween(1L, secondsSince(began) + 1);
        TWO.get("/api/a", "X-Key", id);
        await().until(() -> ONE.get("/api/rate_limit", "X-Key", id)
                        .json()
                        .at("/limits/0/used")
                        .asLong()
                == 1);
    }

    @Test
    void pollingUnderEverNewIdsIsBoundedByAddress() throws Exception {
        // Without the web server, so that even a busy machine asks faster than the bound.
        MockMvc mvc =
                MockMvcBuilders.routerFunctions(ONE.bean(RouterFunction.class)).build();
        long began = System.nanoTime();
        Map<Integer, Long> statuses = new HashMap<>();
        for (int i = 0; i < 20_000 && !statuses.containsKey(429); i++) {
            int status = mvc.perform(
                            get("/api/rate_limit").header("X-Key", id + i).remoteAddress("203.0.113.7"))
                    .andReturn()
                    .getResponse()
                    .getStatus();
            statuses.merge(status, 1L, Long::sum);
        }

        assertThat(statuses).containsOnlyKeys(200, 429);
        assertThat(statuses.get(200)).isBetween(100L, 100 * (secondsSince(began) + 2));
        assertThat(ONE.get("/api/rate_limit", "X-Key", id).status()).isEqualTo(200);
    }

    @Test
    void usageIsNotMadeUpWhileRedisIsAway() {
        try (RedisProcess redis = RedisProcess.start();
                App alone = start(redis.url())) {
            redis.kill();
            Reply reply = alone.get("/api/rate_limit", "X-Key", id);

            assertThat(List.of(reply.status(), reply.json().at("/status").asInt()))
                    .containsOnly(503);
            assertThat(reply.number("Retry-After")).isOne();
            assertThatIllegalStateException()
                    .isThrownBy(() -> alone.bean(RateLimiter.class).usage(Client.of(id)));
        }
    }

    private static long secondsSince(long nanos) {
        return Duration.ofNanos(System.nanoTime() - nanos).toSeconds();
    }

    private static long endOfMonth() {
        return YearMonth.now(ZoneOffset.UTC)
                .plusMonths(1)
                .atDay(1)
                .atStartOfDay()
                .toEpochSecond(ZoneOffset.UTC);
    }

    private static App start(String redis) {
        return App.start(
                List.of(Echo.class, Warnings.class),
                "ratelimit.redis.url=" + redis,
                "ratelimit.redis.timeout=10s",
                "ratelimit.client.key=header:X-Key",
                "ratelimit.client.unlisted=client",
                "ratelimit.plans.free=20/month, 50 concurrent",
                "management.endpoints.web.exposure.include=ratelimit",
                "management.endpoint.ratelimit.access=unrestricted",
                "ratelimit.usage-path=/api/rate_limit",
                "ratelimit.rules.api.path=/api/**",
                "ratelimit.rules.api.notify-at=50%, 100%");
    }
}
