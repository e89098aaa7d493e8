package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import java.time.Duration;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A shared store behind its two guards. A call is sent only if the {@link Breaker} admits it, and is then held to the
 * request's deadline as a {@link TimedCall}.
 */
public final class GuardedStore extends Layer {

    private static final long START_UP_SILENCE_NANOS = TimeUnit.MILLISECONDS.toNanos(500);

    private final WaitClock clock;
    private final long createdOnClock;
    private final long timeoutNanos;
    private final Breaker breaker;
    private final Prober prober;

    private final Map<StoreException.Kind, LongAdder> errors = new EnumMap<>(StoreException.Kind.class);
    private volatile LongConsumer latencies = nanos -> {};

    /**
     * Starts connecting, in the background.
     *
     * @param onRecovery runs when an outage is over, before calls go to the store again
     */
    public GuardedStore(Buckets store, String description, Duration timeout, Runnable onRecovery) {
        super(store);
        clock = store.waitClock();
        createdOnClock = clock.now();
        timeoutNanos = timeout.toNanos();
        Stream.of(StoreException.Kind.values()).forEach(kind -> errors.put(kind, new LongAdder()));
        breaker = new Breaker(description, System::nanoTime, onRecovery);
        prober = new Prober(store, breaker, timeoutNanos);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (breaker.state() == StoreState.CONNECTING && !deadline.equals(StoreDeadline.BACKGROUND)) {
            return connection(deadline).thenCompose(tried -> call(operation, charges, deadline));
        }
        return call(operation, charges, deadline);
    }

    @Override
    public void clear() {
        if (breaker.state().isOpen()) {
            throw new StoreException(StoreException.Kind.ERROR, breaker.problem());
        }
        next.clear();
    }

    @Override
    public void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {
        next.onDataLoss(action);
    }

    /** Has the breaker look at the store, so that an outage is noticed without traffic. */
    public void suspect() {
        prober.suspect(Key.SHARED.digest());
    }

    /**
     * For start-up: waits until the store has been tried, and says whether it is there. It waits out a slow JVM for
     * the given running time, but a silent store for half a second only, or for the timeout if that is longer.
     */
    public boolean awaitFirstContact(long nanos) {
        long silence = Math.max(START_UP_SILENCE_NANOS, timeoutNanos);
        Threads.completesWhileRunning(prober.firstContact(), nanos, () -> clock.now() - createdOnClock > silence);
        return !breaker.state().isOpen();
    }

    public StoreState state() {
        return breaker.state();
    }

    /** Why the store is not {@link StoreState#UP}. Safe to show. */
    public String problem() {
        return breaker.problem();
    }

    public long errors(StoreException.Kind kind) {
        return counter(kind).sum();
    }

    /** Adds a receiver for the nanoseconds that each answered call took. */
    public synchronized void onLatency(LongConsumer receiver) {
        latencies = latencies.andThen(receiver);
    }

    @Override
    public void close() {
        prober.close();
        next.close();
    }

    /** Start-up has already waited out a slow JVM, so this wait is in ordinary time. */
    private CompletableFuture<Void> connection(StoreDeadline deadline) {
        long start = System.nanoTime();
        return prober.firstContact()
                .thenApply(any -> true)
                .completeOnTimeout(false, deadline.left(timeoutNanos), TimeUnit.NANOSECONDS)
                .thenAccept(tried -> {
                    deadline.spend(System.nanoTime() - start);
                    if (!tried) {
                        boolean storeIsSilent = clock.now() - createdOnClock > START_UP_SILENCE_NANOS;
                        throw new StoreException(StoreException.Kind.ERROR, breaker.problem(), !storeIsSilent)
                                .asUnapplied();
                    }
                });
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for the answer to a late correction.
    private CompletableFuture<List<Reading>> call(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        Digest owner = charges.get(0).owner();
        StoreException away = breaker.refusal(() -> next.serverOf(owner));
        if (away != null) {
            return CompletableFuture.failedFuture(away);
        }
        if (deadline.equals(StoreDeadline.BACKGROUND)) {
            return next.apply(operation, charges, wholeTimeout(deadline)).whenComplete((readings, failure) -> {
                if (failure != null) {
                    noteFailure(owner, StoreException.of(failure));
                }
            });
        }
        GuardedCall call = new GuardedCall(charges, deadline);
        // A correction is worth sending even when its request can wait no longer.
        boolean correction = operation == Operation.ADJUST;
        if (!call.hasTime() && !correction) {
            return CompletableFuture.failedFuture(
                    overloadIfAnswering(call.tooLate().asUnapplied()));
        }
        CompletableFuture<List<Reading>> answer =
                next.apply(operation, charges, correction ? wholeTimeout(deadline) : call.forStore());
        if (call.hasTime()) {

            return call.watch(answer);
        }
        answer.thenRun(() -> call.answered(call.elapsed()));
        return CompletableFuture.failedFuture(
                overloadIfAnswering(call.tooLate()).pending(answer));
    }

    private StoreDeadline wholeTimeout(StoreDeadline deadline) {
        return deadline.sendingBy(clock.now() + timeoutNanos);
    }

    private void noteFailure(Digest owner, StoreException failure) {
        counter(failure.kind()).increment();
        prober.suspect(owner);
    }

    /** Looks back over a whole timeout, since the failed call may have had only a moment of it. */
    private StoreException overloadIfAnswering(StoreException failure) {
        boolean answering = failure.kind() != StoreException.Kind.ERROR && breaker.answeredWithin(timeoutNanos);
        return answering ? failure.asOverload() : failure;
    }

    private LongAdder counter(StoreException.Kind kind) {
        return Objects.requireNonNull(errors.get(kind));
    }

    /** Tells the breaker what becomes of it. */
    private final class GuardedCall extends TimedCall {

        private final List<Charge> charges;

        GuardedCall(List<Charge> charges, StoreDeadline deadline) {
            super(clock, timeoutNanos, deadline);
            this.charges = charges;
        }

        @Override
        void answered(long tookNanos) {
            breaker.answered(charges, isInTime(tookNanos));
            latencies.accept(tookNanos);
        }

        @Override
        void overdue() {
            prober.suspect(charges.get(0).owner());
        }

        @Override
        StoreException failed(StoreException failure, long tookNanos) {
            breaker.failed(charges, failure, tookNanos);
            noteFailure(charges.get(0).owner(), failure);
            return overloadIfAnswering(failure);
        }
    }
}
