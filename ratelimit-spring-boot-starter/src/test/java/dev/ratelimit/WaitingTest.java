package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.testing.MutableClock;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** Calls that wait for their turn. Buckets see a frozen clock, so that only lower bounds on real time are asserted. */
class WaitingTest {

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
            .withBean("rateLimitClock", Clock.class, MutableClock::new)
            .withPropertyValues("ratelimit.rules.job.programmatic=true", "ratelimit.rules.job.max-wait=1h");

    @Test
    void interruptedCallStillWaitsItsTurnAndKeepsItsStatus() {
        runner.withPropertyValues("ratelimit.rules.job.limit=5/s burst 1").run(context -> {
            RateLimiter limiter = context.getBean(RateLimiter.class);
            limiter.tryAcquire("job", Client.of("ann"));
            long start = System.nanoTime();

            Thread.currentThread().interrupt();
            Decision decision = limiter.tryAcquire("job", Client.of("ann"));

            assertThat(Thread.interrupted()).isTrue();
            assertThat(decision.allowed()).isTrue();
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThanOrEqualTo(Duration.ofMillis(200));
        });
    }

    @Test
    void fullRoomRefusesButBansNobody() {
        runner.withPropertyValues(
                        "ratelimit.rules.job.limit=1/min", "ratelimit.rules.job.ban=1d", "ratelimit.max-waiting=0")
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);
                    limiter.tryAcquire("job", Client.of("ann"));

                    for (int i = 0; i < 2; i++) {
                        assertThat(limiter.tryAcquire("job", Client.of("ann")).retryAfter())
                                .isEqualTo(Duration.ofMinutes(1));
                    }
                });
    }

    @Test
    void placesAreLimitedOneKeyGetsHalfAndShutdownEmptiesThem() {
        List<CompletableFuture<Decision>> waiters = new ArrayList<>();
        runner.withPropertyValues("ratelimit.rules.job.limit=1/10min", "ratelimit.max-waiting=4")
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);
                    for (String id : List.of("ann", "bob")) {
                        limiter.tryAcquire("job", Client.of(id));
                        for (int i = 0; i < 2; i++) {
                            waiters.add(CompletableFuture.supplyAsync(
                                    () -> limiter.tryAcquire("job", Client.of(id)), task -> new Thread(task).start()));
                        }
                        await().until(() -> context.getBean(WaitingRoom.class).waiting() == waiters.size());

                        assertThat(limiter.tryAcquire("job", Client.of(id)).retryAfter())
                                .isEqualTo(Duration.ofMinutes(30));
                    }
                    assertThat(limiter.tryAcquire("job", Client.of("cy")).allowed())
                            .isTrue();
                    assertThat(limiter.tryAcquire("job", Client.of("cy")).outcome())
                            .isEqualTo(Decision.Outcome.REFUSED);
                });

        assertThat(waiters)
                .hasSize(4)
                .allMatch(waiter ->
                        waiter.orTimeout(30, TimeUnit.SECONDS).join().outcome() == Decision.Outcome.UNAVAILABLE);
    }
}
