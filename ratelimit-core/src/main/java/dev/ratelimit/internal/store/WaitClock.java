package dev.ratelimit.internal.store;

import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * A clock that runs only while the store is seen to owe a reply. Timeouts are measured on it, so that they leave out
 * the time in which this JVM was paused, starved or loading classes. It never runs faster than {@link System#nanoTime}.
 * Thread-safe.
 */
public final class WaitClock {

    private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(2);
    // A longer gap between two looks is a pause, and whatever paused this JVM may have paused the network too.
    private static final long LONGEST_GAP_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    private long countedUntil = System.nanoTime();
    private volatile long now;

    /** The nanoseconds counted so far. */
    public long now() {
        return now;
    }

    /**
     * Runs the clock until the reply comes.
     *
     * @param reader the thread that will read the reply, where it is known, so that the clock stops when that one does
     */
    public void runUntil(Future<?> reply, ScheduledExecutorService reader) {
        long sent = System.nanoTime();
        lookLater(reply, reader, sent, sent);
    }

    /** Counts a span of {@link System#nanoTime} that was spent waiting for the store. Overlaps count once. */
    public synchronized void count(long from, long to) {
        long fresh = Math.min(to - from, to - countedUntil);
        if (fresh > 0) {
            now += Math.min(fresh, LONGEST_GAP_NANOS);
            countedUntil = to;
        }
    }

    /**
     * Each look counts the span that ended at the look before it. The reader has been to its socket since then, so a
     * reply that had arrived within that span would be known by now.
     */
    @SuppressWarnings("FutureReturnValueIgnored") // A look that finds the reply schedules no other.
    private void lookLater(Future<?> reply, ScheduledExecutorService reader, long from, long to) {
        Runnable look = () -> {
            if (!reply.isDone()) {
                count(from, to);
                lookLater(reply, reader, to, System.nanoTime());
            }
        };
        try {
            reader.schedule(look, LOOK_NANOS, TimeUnit.NANOSECONDS);
        } catch (RejectedExecutionException shuttingDown) {
            // The reply fails as its connection closes.
        }
    }
}
