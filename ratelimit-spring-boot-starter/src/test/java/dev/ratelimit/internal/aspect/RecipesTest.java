package dev.ratelimit.internal.aspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.context.event.EventListener;

/** The recipes in the manual's page on the annotation. */
class RecipesTest {

    record Order() {}

    static class Shipping {
        @EventListener
        @RateLimited("carrier")
        public void on(Order order) {}
    }

    @Test
    void listenerWaitsForItsTurnAndIsRefusedBeyondMaxWait() {
        Contexts.with(Shipping.class)
                .withPropertyValues(
                        "ratelimit.rules.carrier.key=global",
                        "ratelimit.rules.carrier.limit=10/s burst 1",
                        "ratelimit.rules.carrier.max-wait=250ms")
                .run(context -> {
                    long start = System.nanoTime();
                    // The limiter's clock is frozen, so the turns are 0, 100 and 200 ms away.
                    for (int i = 0; i < 3; i++) {
                        context.publishEvent(new Order());
                    }

                    assertThat(Duration.ofNanos(System.nanoTime() - start))
                            .isGreaterThanOrEqualTo(Duration.ofMillis(300));
                    assertThatExceptionOfType(RateLimitExceededException.class)
                            .isThrownBy(() -> context.publishEvent(new Order()));
                });
    }

    @Test
    void estimateIsSettledOnceAndHeardByListeners() {
        List<Decision> heard = new ArrayList<>();
        Contexts.with()
                .withBean(DecisionListener.class, () -> heard::add)
                .withPropertyValues("ratelimit.rules.llm.programmatic=true", "ratelimit.rules.llm.limit=100/h")
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);
                    Client ann = Client.of("ann", "paid");
                    Decision decision = limiter.tryAcquire("llm", ann, 10).orThrow();
                    decision.settle(60);
                    decision.settle(0);

                    assertThat(limiter.peek("llm", ann).remaining()).isEqualTo(40);
                    assertThat(limiter.tryAcquire("llm", ann, 41).allowed()).isFalse();
                    assertThat(heard)
                            .extracting(Decision::outcome)
                            .containsExactly(Decision.Outcome.ALLOWED, Decision.Outcome.REFUSED);
                });
    }
}
