package dev.ratelimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Waiter;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;

class DepositsTest {

    @Test
    void callThatIsWokenThousandsOfTimesStillEnters() {
        Bench bench = new Bench(false);
        bench.rule("login", "limit=1/day");
        RuleCharge charge = bench.charge("login", "ann", 1);
        Deposits deposits = new Deposits();
        AtomicReference<Runnable> other = new AtomicReference<>(enter(deposits, charge));
        AtomicInteger wakings = new AtomicInteger();
        // Each time that the call waits, another leaves and a third takes its place.
        Waiter overtaken = new Waiter() {
            @Override
            public <T> CompletableFuture<T> resume(CompletableFuture<T> pending) {
                other.get().run();
                if (wakings.incrementAndGet() < 10_000) {
                    other.set(enter(deposits, charge));
                }
                return pending;
            }

            @Override
            public CompletableFuture<Boolean> sleep(long millis, CompletableFuture<?> cutShort, Runnable leave) {
                throw new UnsupportedOperationException();
            }
        };

        assertThat(deposits.enter(charge, () -> CompletableFuture.completedFuture(1L), overtaken))
                .isCompleted();
    }

    private static Runnable enter(Deposits deposits, RuleCharge charge) {
        return deposits.enter(charge, () -> CompletableFuture.completedFuture(1L), Waiter.BLOCKING)
                .join();
    }
}
