package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** The limiter bean, on every store. */
@ParameterizedClass
@ValueSource(strings = {"memory", "redis", "proxy-manager"})
@Tag("servers")
class RateLimiterTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    private final Client ann = Client.of("ann");
    private final ApplicationContextRunner runner;

    RateLimiterTest(String store) {
        runner = new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withPropertyValues(
                        "ratelimit.store=" + store,
                        "ratelimit.redis.url=" + REDIS.url(),
                        "ratelimit.redis.timeout=20s",
                        "ratelimit.redis.key-prefix=" + UUID.randomUUID(),
                        "ratelimit.plans.free=60/30d",
                        "ratelimit.plans.paid=600/30d",
                        "ratelimit.rules.job.programmatic=true");
    }

    @Test
    void settleCorrectsTheCostOnce() {
        with("limit=100/30d", limiter -> {
            Decision decision = limiter.tryAcquire("job", ann, 10).orThrow();
            decision.settle(60);
            decision.settle(0);
            assertThat(limiter.peek("job", ann).remaining()).isEqualTo(40);

            limiter.tryAcquire("job", ann, 30).settle(5);
            assertThat(limiter.peek("job", ann).remaining()).isEqualTo(35);

            limiter.tryAcquire("job", ann, 0).settle(135);
            assertThat(limiter.tryAcquire("job", ann).retryAfter()).isGreaterThan(Duration.ofDays(30));
        });
    }

    @Test
    void oddCostsNeverAddTokens() {
        with("limit=5/30d", limiter -> {
            assertThatThrownBy(() -> limiter.tryAcquire("job", ann, -1)).isInstanceOf(IllegalArgumentException.class);
            Decision tooHigh = limiter.tryAcquire("job", ann, Long.MAX_VALUE);
            assertThat(tooHigh.outcome()).isEqualTo(Decision.Outcome.COST_TOO_HIGH);
            tooHigh.settle(0);

            limiter.tryAcquire("job", ann, 5).settle(Long.MAX_VALUE);
            assertThat(limiter.tryAcquire("job", ann).outcome()).isEqualTo(Decision.Outcome.REFUSED);
        });
    }

    @Test
    void exhaustedClientWhoUpgradesKeepsWhatWasSpent() {
        with("enabled=true", limiter -> {
            limiter.tryAcquire("job", Client.of("ann", "no-such-plan"), 60).orThrow();
            assertThatThrownBy(limiter.tryAcquire("job", ann)::orThrow).isInstanceOf(RateLimitExceededException.class);

            assertThat(limiter.tryAcquire("job", Client.of("ann", "paid")))
                    .extracting(Decision::plan, Decision::limit, Decision::remaining)
                    .containsExactly("paid", 600L, 539L);
        });
    }

    @Test
    void mostRestrictiveLimitDecidesAndResetRefills() {
        with("limit=10/30d, 2/300d", limiter -> {
            assertThat(limiter.tryAcquire("job", ann))
                    .extracting(Decision::limit, Decision::remaining)
                    .containsExactly(2L, 1L);
            limiter.tryAcquire("job", ann);
            assertThat(limiter.tryAcquire("job", ann).retryAfter()).isGreaterThan(Duration.ofDays(149));

            limiter.reset("job", ann);
            assertThat(limiter.tryAcquire("job", ann, 2).allowed()).isTrue();
            assertThat(limiter.tryAcquire("job", ann).allowed()).isFalse();
            limiter.resetAll();
            assertThat(limiter.tryAcquire("job", ann).allowed()).isTrue();
        });
    }

    @Test
    void globalRuleIgnoresTheIdAndGivesEachPlanABucket() {
        with("key=global", limiter -> {
            limiter.tryAcquire("job", ann, 60).orThrow();

            assertThat(limiter.tryAcquire("job", Client.of("bob")).allowed()).isFalse();
            assertThat(limiter.tryAcquire("job", Client.of("bob", "paid")).remaining())
                    .isEqualTo(599);
        });
    }

    @Test
    void listenerThatThrowsChangesNothing() {
        List<Decision.Outcome> heard = new CopyOnWriteArrayList<>();
        DecisionListener listener = decision -> {
            heard.add(decision.outcome());
            throw new IllegalStateException("broken");
        };
        runner.withBean(DecisionListener.class, () -> listener)
                .withPropertyValues("ratelimit.rules.job.limit=1/30d")
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);

                    assertThat(List.of(limiter.tryAcquire("job", ann), limiter.tryAcquire("job", ann)))
                            .extracting(Decision::allowed)
                            .containsExactly(true, false);
                    assertThat(heard).containsExactly(Decision.Outcome.ALLOWED, Decision.Outcome.REFUSED);
                });
    }

    @Test
    void listenerThatUsesTheLimiterDoesNotHearItself() {
        AtomicReference<RateLimiter> limiter = new AtomicReference<>();
        List<Decision> nested = new CopyOnWriteArrayList<>();
        DecisionListener listener = decision -> nested.add(limiter.get().tryAcquire("job", ann));
        runner.withBean(DecisionListener.class, () -> listener).run(context -> {
            limiter.set(context.getBean(RateLimiter.class));
            limiter.get().tryAcquire("job", ann);

            assertThat(nested).extracting(Decision::remaining).containsExactly(58L);
        });
    }

    private void with(String field, Consumer<RateLimiter> test) {
        runner.withPropertyValues("ratelimit.rules.job." + field)
                .run(context -> test.accept(context.getBean(RateLimiter.class)));
    }
}
