package dev.ratelimit.internal.store;

import java.time.Duration;

/** The time that one request may still wait for the store. Its stages use it one after another. */
public final class StoreDeadline {

    /** How much longer than the timeout a request waits at most, when the delay is this JVM's own. */
    public static final Duration LONGEST_STALL = Duration.ofSeconds(15);

    private long storeNanos;
    private long allNanos;

    /** A deadline that lies this far beyond the timeout. */
    public static StoreDeadline extendedBy(long nanos) {
        StoreDeadline deadline = new StoreDeadline();
        deadline.storeNanos = -nanos;
        deadline.allNanos = -nanos;
        return deadline;
    }

    /** From now on refunds are sent without waiting for the answer, and nothing else is sent. */
    public void expire() {
        storeNanos = Long.MAX_VALUE / 2;
    }

    /** How much longer the store may keep the request waiting, on its {@link WaitClock}. */
    public long left(long timeoutNanos) {
        return Math.max(0, timeoutNanos - storeNanos);
    }

    /** How much longer the request may wait, whoever is slow. */
    public long leftInAll(long timeoutNanos) {
        return Math.max(0, timeoutNanos + LONGEST_STALL.toNanos() - allNanos);
    }

    /** Records a wait for the store. */
    public void spend(long nanos) {
        spend(nanos, nanos);
    }

    /** Records a wait, and the part of it that was the store's doing. */
    public void spend(long nanos, long ofWhichTheStore) {
        allNanos += nanos;
        storeNanos += ofWhichTheStore;
    }
}
