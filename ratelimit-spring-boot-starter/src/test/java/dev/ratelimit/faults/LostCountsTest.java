package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.RedisSentinel;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

/** What was counted or decided stays, and when Redis is back, so is service. With the default timeout. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class LostCountsTest {
    private static final Client ANN = Client.of("ann");

    private final List<AutoCloseable> started = new ArrayList<>();

    @AfterEach
    void stop() throws Exception {
        Collections.reverse(started);
        for (AutoCloseable each : started) {
            each.close();
        }
    }

    @Test
    void stallsLoseNoCallOfAMonthAndChargeNoneTwice() {
        RedisProcess redis = closing(RedisProcess.start());
        RateLimiter limiter = limiter(start(redis.url()));

        long served = underLoad(List.of(limiter), 1, () -> {
            for (int stall = 0; stall < 4; stall++) {
                redis.freeze();
                pause(500);
                redis.thaw();
                pause(300);
            }
        });

        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(used(limiter, "client-0")).isEqualTo(served));
    }

    @Test
    void redisThatRestartsEmptyGetsBackMonthsRulesAndBans() {
        RedisProcess redis = closing(RedisProcess.start());
        App first = start(redis.url());
        App second = start(redis.url());
        limiter(first).tryAcquire("month", ANN, 200);
        limiter(second).tryAcquire("month", ANN, 90);
        limiter(second).tryAcquire("month", Client.of("reset"), 90);
        limiter(first).reset("month", Client.of("reset"));
        limiter(second).tryAcquire("month", Client.of("settled"), 1);
        Decision estimate = limiter(first).tryAcquire("month", Client.of("settled"), 100);
        limiter(second).peek("month", Client.of("settled"));
        estimate.settle(5);
        first.postJson("/actuator/ratelimitclients", "{\"client\":\"mallory\",\"banFor\":\"1d\"}");
        first.postJson("/actuator/ratelimit/rules/day", "{\"limit\":\"7/day\"}");

        redis.kill();
        redis.restart();

        RateLimiter fresh = limiter(start(redis.url()));
        eventually().ignoreExceptions().untilAsserted(() -> {
            assertThat(Stream.of("ann", "reset", "settled").map(id -> used(fresh, id)))
                    .containsExactly(290L, 0L, 6L);
            assertThat(fresh.peek("day", ANN).limit()).isEqualTo(7);
            assertThat(fresh.peek("day", Client.of("mallory")).outcome()).isEqualTo(Outcome.BANNED);
        });
    }

    @Test
    void resetAllIsNotTakenForALoss() {
        RedisProcess redis = closing(RedisProcess.start());
        RateLimiter first = limiter(start(redis.url()));
        first.tryAcquire("month", ANN, 200);

        limiter(start(redis.url())).resetAll();

        assertThat(used(first, "ann")).isZero();
    }

    @Test
    void plannedSentinelFailoverLosesOnlyCallsInFlight() {
        RedisSentinel group = closing(RedisSentinel.start());
        String[] sentinel = {
            "spring.data.redis.sentinel.master=" + group.masterName(),
            "spring.data.redis.sentinel.nodes=" + group.nodes()
        };
        List<RateLimiter> fleet = List.of(limiter(start("", sentinel)), limiter(start("", sentinel)));

        long served = underLoad(fleet, 50, () -> {
            pause(500);
            eventually()
                    .ignoreExceptions()
                    .until(() ->
                            "OK".equals(group.sentinels().get(0).command("SENTINEL", "FAILOVER", group.masterName())));
            eventually().until(() -> group.replica().info("role").equals("master"));
            pause(3000);
        });

        eventually()
                .ignoreExceptions()
                .untilAsserted(() -> assertThat(IntStream.range(0, 50)
                                .mapToLong(i -> used(fleet.get(0), "client-" + i))
                                .sum())
                        .isBetween(served - 8, served));
    }

    @Test
    void customersMonthOutlastsEvictionWithNoInstanceToRememberIt() {
        RedisProcess redis = closing(RedisProcess.start("--maxmemory", "4mb", "--maxmemory-policy", "volatile-lru"));
        try (App before = start(redis.url())) {
            IntStream.range(0, 50).forEach(i -> limiter(before).tryAcquire("month", Client.of("client-" + i), 7));
            limiter(before).tryAcquire("address", Client.of("203.0.113.7"));
        }

        IntStream.range(0, 300).forEach(i -> redis.command("SET", "cache" + i, "x".repeat(50_000), "EX", "3600"));

        RateLimiter after = limiter(start(redis.url()));
        assertThat(Long.parseLong(redis.info("evicted_keys"))).isPositive();
        assertThat(IntStream.range(0, 50).mapToLong(i -> used(after, "client-" + i)))
                .containsOnly(7L);
        after.tryAcquire("address", Client.of("203.0.113.7"));
        String ofAddress = String.valueOf(((List<?>) redis.command("KEYS", "*:address:month")).get(0));
        assertThat((Long) redis.command("PTTL", ofAddress))
                .as("a flood can invent addresses")
                .isPositive();
    }

    @Test
    void outageCountsOnFromTheLastFigureAndStoppingInItSaysWhatIsUnsent(CapturedOutput log) {
        RedisProcess redis = closing(RedisProcess.start());
        App app = start(redis.url(), "ratelimit.fallback-share=0.1");
        limiter(app).tryAcquire("month", ANN, 999_990);

        redis.kill();
        eventually().until(() -> limiter(app).peek("month", ANN).degraded());

        assertThat(admitted(limiter(app), "month", 30)).isEqualTo(10);
        app.close();
        assertThat(log).contains("stops with 10 tokens of 1 monthly counts unsent");
    }

    @Test
    void whatWasCountedInOneOutageRefusesNobodyInTheNext() {
        RedisProcess redis = closing(RedisProcess.start());
        RateLimiter limiter = limiter(start(redis.url()));

        for (int outage = 0; outage < 2; outage++) {
            redis.freeze();
            assertThat(admitted(limiter, "day", 8)).isEqualTo(5);
            pause(400);
            redis.thaw();
            eventually().until(() -> !limiter.peek("day", ANN).degraded());
            redis.command("FLUSHALL");
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {500, 1500})
    void permitsOfCallsThatEndedInAnOutageAreFreeLongBeforeTheirLeaseEnds(int frozenMillis) {
        RedisProcess redis = closing(RedisProcess.start());
        RateLimiter limiter = limiter(start(redis.url()));
        List<Decision> running =
                Stream.generate(() -> limiter.tryAcquire("busy", ANN)).limit(16).toList();

        redis.freeze();
        Parallel.run(4, 4, i -> limiter.call("busy", ANN, () -> i));
        running.subList(1, 16).forEach(Decision::release);
        pause(frozenMillis);
        redis.thaw();

        eventually()
                .atMost(Duration.ofSeconds(10))
                .until(() -> limiter.peek("busy", ANN), now -> !now.degraded() && now.remaining() == 19);
        running.get(0).release();
    }

    @Test
    void newMasterBehindTheSameAddressIsFound() {
        RedisProcess old = closing(RedisProcess.start("--repl-diskless-sync-delay", "0"));
        RedisProcess next = closing(RedisProcess.start("--replicaof", "127.0.0.1", Integer.toString(old.port())));
        Relay address = closing(Relay.to(old.port()));
        App app = start(address.url());
        limiter(app).tryAcquire("month", ANN, 5);
        eventually().until(() -> next.info("master_link_status").equals("up"));

        old.command("FAILOVER");
        eventually().until(() -> old.info("role").equals("slave"));
        assertThat(limiter(app).tryAcquire("month", ANN).degraded()).isTrue();
        address.retarget(next.port());

        eventually()
                .until(() -> !limiter(app)
                        .tryAcquire("day", Client.of(Site.newClient()))
                        .degraded());
        eventually().ignoreExceptions().until(() -> used(limiter(app), "ann") == 6);
        eventually()
                .until(() -> app.postJson("/actuator/ratelimit/rules/day", "{\"limit\":\"7/day\"}")
                                .status()
                        == 200);
    }

    @Test
    void monthWithNoRedisStopsStartUpUnlessMemoryIsAskedFor() {
        assertThatThrownBy(() -> start("")).hasMessageContaining("ratelimit.store=memory");

        assertThat(limiter(start("", "ratelimit.store=memory"))
                        .tryAcquire("month", ANN)
                        .allowed())
                .isTrue();
    }

    /** Calls from eight threads for as long as the faults take, and says how many were served. */
    private static long underLoad(List<RateLimiter> fleet, int clients, Runnable faults) {
        CompletableFuture<Void> over = CompletableFuture.runAsync(faults, task -> new Thread(task).start());
        List<Long> served = Parallel.run(8, 8, thread -> {
            Random random = new Random(thread);
            long count = 0;
            while (!over.isDone()) {
                count += fleet.get(thread % fleet.size())
                                .tryAcquire("month", Client.of("client-" + random.nextInt(clients)))
                                .allowed()
                        ? 1
                        : 0;
                pause(5);
            }
            return count;
        });
        over.join();
        return served.stream().mapToLong(Long::longValue).sum();
    }

    private static long admitted(RateLimiter limiter, String rule, int calls) {
        return IntStream.range(0, calls)
                .filter(i -> limiter.tryAcquire(rule, ANN).allowed())
                .count();
    }

    private static long used(RateLimiter limiter, String client) {
        return limiter.usage(Client.of(client)).stream()
                .filter(usage -> usage.rule().equals("month"))
                .findAny()
                .orElseThrow()
                .used();
    }

    private static RateLimiter limiter(App app) {
        return app.bean(RateLimiter.class);
    }

    private App start(String url, String... more) {
        List<String> properties = new ArrayList<>(List.of(more));
        properties.addAll(List.of(
                "ratelimit.redis.url=" + url,
                "ratelimit.redis.key-prefix=rl",
                "management.endpoints.web.exposure.include=ratelimit,ratelimitclients",
                "management.endpoints.access.default=unrestricted",
                "management.endpoint.ratelimit.access=unrestricted",
                "management.endpoint.ratelimitclients.access=unrestricted",
                "ratelimit.rules.address.key=ip"));
        Map.of("month", "1000000/month", "address", "9/month", "day", "5/day", "busy", "20 concurrent")
                .forEach((rule, limit) -> {
                    properties.add("ratelimit.rules." + rule + ".programmatic=true");
                    properties.add("ratelimit.rules." + rule + ".limit=" + limit);
                });
        return closing(App.start(Echo.class, properties.toArray(String[]::new)));
    }

    private <T extends AutoCloseable> T closing(T server) {
        started.add(server);
        return server;
    }

    private static void pause(long millis) {
        Threads.completes(new CompletableFuture<>(), TimeUnit.MILLISECONDS.toNanos(millis));
    }
}
