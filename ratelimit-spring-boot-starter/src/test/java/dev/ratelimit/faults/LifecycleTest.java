package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Starting and stopping, with Redis there and away. */
@Tag("servers")
class LifecycleTest {

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void firstCallsAreExactAlthoughConnectingTakesLongerThanTheTimeout(String store) {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port())) {
            // Connecting and loading the script take several round trips.
            relay.delay(Duration.ofMillis(200));
            Plain.with("ratelimit.redis.url=" + relay.url(), "ratelimit.store=" + store, "ratelimit.redis.timeout=1s")
                    .run(context -> {
                        relay.delay(Duration.ZERO);
                        List<Decision> decisions = Parallel.run(12, 4, i -> Plain.acquire(context));

                        assertThat(decisions).noneMatch(Decision::degraded);
                        assertThat(decisions).filteredOn(Decision::allowed).hasSize(5);
                    });
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void startsWithRedisDownAndJoinsItLater(String store) {
        try (RedisProcess redis = RedisProcess.stopped();
                Site site = Site.start(
                        "ratelimit.redis.url=" + redis.url(),
                        "ratelimit.store=" + store,
                        "ratelimit.redis.timeout=1s");
                Traffic traffic = Traffic.on(site)) {
            assertThat(site.get("closed", Site.newClient()).status()).isEqualTo(503);
            assertThat(site.statuses(6, "local", Site.newClient())).containsExactly(200, 200, 200, 200, 200, 429);

            redis.restart();
            site.awaitExact();
            traffic.awaitMore();
            traffic.assertNoHarmAndNothingUnchecked();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void startsWithRedisFrozenAndJoinsItLater(String store) {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.freeze();
            Plain.with(
                            "ratelimit.redis.url=" + redis.url(),
                            "ratelimit.store=" + store,
                            "ratelimit.redis.timeout=500ms")
                    .run(context -> {
                        assertThat(Plain.acquire(context).outcome()).isEqualTo(Outcome.UNAVAILABLE);
                        redis.thaw();
                        eventually().until(() -> Plain.acquire(context).allowed());
                    });
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void shutdownReleasesEveryThreadConnectionAndWaitingCall(String store) {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port())) {
            Set<Thread> before = Thread.getAllStackTraces().keySet();
            Plain.with("ratelimit.redis.url=" + relay.url(), "ratelimit.store=" + store, "ratelimit.redis.timeout=60s")
                    .run(context -> {
                        assertThat(Plain.acquire(context).allowed()).isTrue();
                        assertThat(startedSince(before)).isNotEmpty();
                        relay.dropReplies(true);
                        CompletableFuture<List<Decision>> waiting = CompletableFuture.supplyAsync(
                                () -> Parallel.run(6, 6, i -> Plain.acquire(context)),
                                task -> new Thread(task).start());
                        eventually().until(() -> callsWaiting() == 6);

                        context.close();

                        assertThat(waiting.get(20, TimeUnit.SECONDS))
                                .extracting(Decision::outcome)
                                .containsOnly(Outcome.UNAVAILABLE);
                    });

            eventually().untilAsserted(() -> assertThat(startedSince(before)).isEmpty());
            // The one that is left asks the question.
            eventually().until(() -> redis.info("connected_clients").equals("1"));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void shutdownReleasesEveryThreadIfRedisNeverAnswered(String store) {
        try (RedisProcess redis = RedisProcess.stopped()) {
            Set<Thread> before = Thread.getAllStackTraces().keySet();
            Plain.with("ratelimit.redis.url=" + redis.url(), "ratelimit.store=" + store)
                    .run(context -> assertThat(startedSince(before)).isNotEmpty());

            eventually().untilAsserted(() -> assertThat(startedSince(before)).isEmpty());
        }
    }

    @Test
    void firstRefusalMayComeAfterTheApplicationHasClosed() {
        Plain.with("ratelimit.store=memory", "ratelimit.rules.job.limit=1/day").run(context -> {
            RateLimiter limiter = context.getBean(RateLimiter.class);
            assertThat(limiter.tryAcquire("job", Client.of("late")).allowed()).isTrue();

            context.close();

            assertThat(limiter.tryAcquire("job", Client.of("late")).allowed()).isFalse();
        });
    }

    /** Such a client connects on the caller's thread, and with its default retries that takes seconds. */
    @Test
    void applicationsLazyClientNeverConnectsOnACallersTime() {
        try (RedisProcess redis = RedisProcess.stopped()) {
            Config config = new Config().setLazyInitialization(true);
            config.useSingleServer().setAddress(redis.url());
            Plain.with("ratelimit.redis.timeout=500ms")
                    .withBean(
                            RedissonClient.class,
                            () -> Redisson.create(config),
                            bean -> bean.setDestroyMethodName("shutdown"))
                    .run(context -> {
                        long start = System.nanoTime();
                        assertThat(Plain.acquire(context).outcome()).isEqualTo(Outcome.UNAVAILABLE);
                        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(2));

                        redis.restart();
                        eventually().until(() -> Plain.acquire(context).allowed());
                    });
        }
    }

    private static List<String> startedSince(Set<Thread> before) {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> !before.contains(thread))
                .map(Thread::getName)
                .filter(name -> name.matches("(ratelimit|redisson).*"))
                .toList();
    }

    private static long callsWaiting() {
        return Thread.getAllStackTraces().values().stream()
                .map(stack -> List.of(stack).toString())
                .filter(stack -> stack.contains("CompletableFuture.join") && stack.contains("Plain.acquire"))
                .count();
    }
}
