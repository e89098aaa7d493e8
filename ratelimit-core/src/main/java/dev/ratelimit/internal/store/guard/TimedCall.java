package dev.ratelimit.internal.store.guard;

import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * Holds one call to a deadline, and says which side was slow if it is missed. The timeout is measured on the store's
 * {@link WaitClock}. This JVM's own delays come on top, up to {@link StoreDeadline#LONGEST_STALL}.
 */
final class TimedCall {

    // The clock learns of a wait a moment after the fact. Without this a frozen store would cost more than the timeout.
    private static final long CLOCK_LAG_NANOS = TimeUnit.MILLISECONDS.toNanos(8);
    private static final long SHORTEST_SLEEP_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long NOTICEABLE_STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    // Waiting through pauses costs the application nothing. While it runs, each waiter holds one of its threads.
    private static final long LONGEST_RUNNING_STALL_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long SHORTEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private final WaitClock clock;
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

    /** Waits even if interrupted, and takes the time from the deadline. Throws {@link StoreException}. */
    <T> T await(Future<T> answer, Runnable whenLate) {
        boolean timedOut = false;
        try {
            long runningLeft = allowed + LONGEST_RUNNING_STALL_NANOS;
            while (!answer.isDone() && isInTime() && runningLeft > 0 && elapsed() < allowedInAll) {
                long before = elapsed();
                long sleep = Math.min(Math.max(storeTimeLeft(), SHORTEST_SLEEP_NANOS), allowedInAll - elapsed());
                if (!Threads.completes(answer, sleep)) {
                    whenLate.run();
                }
                boolean paused = elapsed() - before - sleep > SHORTEST_PAUSE_NANOS;
                runningLeft -= paused ? 0 : sleep;
            }
            return Threads.await(answer, 0);
        } catch (ExecutionException | TimeoutException e) {
            timedOut = !isInTime();
            throw explain(StoreException.of(e));
        } finally {
            deadline.spend(elapsed(), timedOut ? allowed : keptWaiting());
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
