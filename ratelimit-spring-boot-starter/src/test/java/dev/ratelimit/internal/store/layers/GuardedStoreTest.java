package dev.ratelimit.internal.store.layers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Waiter;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The guard around a store whose answers the test dictates, for moments that a real one cannot be held in. */
class GuardedStoreTest {

    private static final BucketSpec SPEC = BucketSpec.of("api", Algorithm.TOKEN_BUCKET, new Limit(5, 60_000, 5));
    private static final List<Charge> CHARGES = List.of(new Charge(Key.SHARED.digest(), SPEC, 1));
    private static final List<Reading> FITS = List.of(new Reading(Reading.Status.FITS, 4, 0, 12_000));

    private final Dictated store = new Dictated();
    private final GuardedStore guard = new GuardedStore(store, "a test store", Duration.ofSeconds(5), () -> {});

    @BeforeEach
    void awaitUp() {
        await().until(() -> guard.state() == StoreState.UP);
    }

    @AfterEach
    void close() {
        guard.close();
    }

    @Test
    void fullQueueWhileOthersAreAnsweredIsOverloadAndNotAnOutage() {
        call();
        store.calls = () -> CompletableFuture.failedFuture(StoreException.queueFull());

        assertThat(failure())
                .returns("too many calls are waiting", StoreException::reason)
                .returns(true, StoreException::isOverload);
        assertThat(guard.errors(StoreException.Kind.QUEUE_FULL)).isEqualTo(1);
        assertThat(guard.state()).isEqualTo(StoreState.UP);
    }

    @Test
    void openBreakerSendsNoCallAndClosesWithoutOne() {
        store.calls = () -> CompletableFuture.failedFuture(new StoreException(StoreException.Kind.ERROR, "gone"));
        store.probes = store.calls;
        failure();
        await().until(() -> guard.state() == StoreState.DOWN);

        assertThat(failure()).returns("gone", StoreException::reason).returns(false, StoreException::isOverload);
        store.probes = Dictated.ANSWERS;
        await().until(() -> guard.state() == StoreState.UP);
        assertThat(store.sent).hasValue(1);
    }

    @Test
    void interruptIsNoWayPastTheStoreAndIsKept() {
        store.calls = () -> new CompletableFuture<List<Reading>>().completeOnTimeout(FITS, 50, TimeUnit.MILLISECONDS);
        Thread.currentThread().interrupt();

        List<Reading> answer = call();

        assertThat(Thread.interrupted()).isTrue();
        assertThat(answer).isEqualTo(FITS);
    }

    @Test
    void spentBudgetSendsARefundButNoCharge() {
        StoreDeadline spent = new StoreDeadline();
        spent.spend(Duration.ofSeconds(5).toNanos());

        assertThatThrownBy(() -> Waiter.join(guard.apply(Operation.TAKE, CHARGES, spent)))
                .isInstanceOf(StoreException.class);
        assertThat(store.sent).hasValue(0);
        assertThatThrownBy(() -> Waiter.join(guard.apply(Operation.ADJUST, CHARGES, spent)))
                .isInstanceOf(StoreException.class);
        assertThat(store.sent).hasValue(1);
    }

    private StoreException failure() {
        return catchThrowableOfType(StoreException.class, this::call);
    }

    private List<Reading> call() {
        return guard.await(Operation.TAKE, CHARGES);
    }

    private static final class Dictated implements Buckets {
        static final Supplier<CompletableFuture<List<Reading>>> ANSWERS = () -> CompletableFuture.completedFuture(FITS);

        final AtomicInteger sent = new AtomicInteger();
        volatile Supplier<CompletableFuture<List<Reading>>> calls = ANSWERS;
        volatile Supplier<CompletableFuture<List<Reading>>> probes = ANSWERS;

        @Override
        public CompletableFuture<List<Reading>> apply(
                Operation operation, List<Charge> charges, StoreDeadline deadline) {
            if (!charges.equals(CHARGES)) {
                return probes.get();
            }
            sent.incrementAndGet();
            return calls.get();
        }

        @Override
        public void clear() {
            throw new UnsupportedOperationException();
        }
    }
}
