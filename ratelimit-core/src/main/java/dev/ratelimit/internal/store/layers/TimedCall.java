package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * Holds one call to a deadline, and says which side was slow if it is missed. The timeout is measured on the store's
 * {@link WaitClock}. This JVM's own delays come on top, up to {@link StoreDeadline#LONGEST_STALL}.
 */
final class TimedCall {

    // The clock learns of a wait a moment after the fact. Without this a frozen store would cost more than the timeout.
    private static final long CLOCK_LAG_NANOS = TimeUnit.MILLISECONDS.toNanos(8);
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(3);
    private static final long NOTICEABLE_STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    // Waiting through pauses costs the application nothing. While it runs, each waiter holds one of its threads.
    private static final long LONGEST_RUNNING_STALL_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long SHORTEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final WaitClock clock;
    private long runningLeft;
    private final StoreDeadline deadline;
    private final long startedAt = System.nanoTime();
    private final long startedOnClock;
    private final long allowed;
    private final long allowedInAll;

    /** Starts timing, so make it before sending. */
    TimedCall(WaitClock clock, long timeoutNanos, StoreDeadline deadline) {
        this.clock = clock;
        this.deadline = deadline;
        startedOnClock = clock.now();
        allowed = deadline.left(timeoutNanos);
        allowedInAll = deadline.leftInAll(timeoutNanos);
        runningLeft = allowed + LONGEST_RUNNING_STALL_NANOS;
    }

    boolean hasTime() {
        return allowed > 0 && allowedInAll > 0;
    }

    /** The time on the clock after which the call need not be sent. */
    long sendBy() {
        return startedOnClock + allowed;
    }

    long elapsed() {
        return System.nanoTime() - startedAt;
    }

    boolean isInTime() {
        return storeTimeLeft() > 0;
    }

    /**
     * The answer, or a {@link StoreException} once the time is up. The time is taken from the deadline.
     *
     * @param whenLate runs now and then while the answer is overdue by the ordinary clock
     */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    <T> CompletableFuture<T> watch(CompletableFuture<T> answer, Ticker ticker, Runnable whenLate) {
        Watched<T> watched = new Watched<>(whenLate);
        answer.whenComplete(watched::end);
        if (!watched.isDone()) {
            ticker.add(watched);
        }
        return watched;
    }

    private final class Watched<T> extends CompletableFuture<T> {
        private final Runnable whenLate;
        private boolean ended;

        Watched(Runnable whenLate) {
            this.whenLate = whenLate;
        }

        /** Says whether it is over. {@code ran} is the time since the last tick, unless this JVM was paused in it. */
        boolean tick(long ran) {
            runningLeft -= ran;
            if (isDone()) {
                return true;
            } else if (!isInTime() || runningLeft <= 0 || elapsed() >= allowedInAll) {
                end(null, StoreException.timeout());
            } else if (elapsed() >= allowed) {
                whenLate.run();
            }
            return isDone();
        }

        void end(@Nullable T answer, @Nullable Throwable failure) {
            synchronized (this) {
                if (ended) {
                    return;
                }
                ended = true;
            }
            deadline.spend(elapsed(), failure != null && !isInTime() ? allowed : keptWaiting());
            if (failure == null) {
                complete(answer);
            } else {
                completeExceptionally(explain(StoreException.of(failure)));
            }
        }
    }

    /** Looks at all the calls under way every few milliseconds, which is far cheaper than a timer for each. */
    static final class Ticker {
        private final Queue<TimedCall.Watched<?>> calls = new ConcurrentLinkedQueue<>();
        private final AtomicBoolean ticking = new AtomicBoolean();
        // A timer of its own, since no other work may hold a deadline up.
        private final ScheduledExecutorService timer = Threads.timer("deadlines");

        private void add(TimedCall.Watched<?> call) {
            calls.add(call);
            keepTicking();
        }

        @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a tick.
        private void keepTicking() {
            if (!ticking.get() && !calls.isEmpty() && ticking.compareAndSet(false, true)) {
                long since = System.nanoTime();
                timer.schedule(() -> tick(System.nanoTime() - since), TICK_NANOS, TimeUnit.NANOSECONDS);
            }
        }

        private void tick(long nanos) {
            try {
                calls.removeIf(call -> call.tick(nanos > SHORTEST_PAUSE_NANOS ? TICK_NANOS : nanos));
            } finally {
                ticking.set(false);
                keepTicking();
            }
        }
    }

    /** Why a call for which there was no time has failed. */
    StoreException tooLate() {
        return allowed > 0 ? StoreException.stalled() : StoreException.timeout();
    }

    /** The part of the elapsed time in which the store owed a reply. */
    private long keptWaiting() {
        return Math.min(clock.now() - startedOnClock, elapsed());
    }

    private long storeTimeLeft() {
        long onClock = allowed - Math.min(CLOCK_LAG_NANOS, allowed / 2) - keptWaiting();
        return Math.max(onClock, allowed - elapsed());
    }

    /** A driver has timers and pings of its own, so after a stall any failure may be this JVM's doing. */
    private StoreException explain(StoreException failure) {
        if (elapsed() - keptWaiting() < Math.min(NOTICEABLE_STALL_NANOS, allowedInAll / 2)) {
            return failure;
        }
        boolean storeHadTime = failure.kind() == StoreException.Kind.TIMEOUT && isInTime();
        return storeHadTime ? StoreException.stalled() : failure.asOverload();
    }
}
