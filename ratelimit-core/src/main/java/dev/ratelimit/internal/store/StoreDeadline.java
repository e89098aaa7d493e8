package dev.ratelimit.internal.store;

import dev.ratelimit.internal.support.Waiter;
import java.time.Clock;
import java.time.Duration;

/** The time that one request may still wait for the store. Its stages use it one after another. */
public final class StoreDeadline {

    /** How much longer than the timeout a request waits at most, when the delay is this JVM's own. */
    public static final Duration LONGEST_STALL = Duration.ofSeconds(15);

    /** For charges that no request waits for. They get the store's own answer however late it is, and no fallback. */
    public static final StoreDeadline BACKGROUND = new StoreDeadline();

    private final Waiter waiter;
    private long answeredAtMillis;
    private long storeNanos;
    private long allNanos;
    private long sendBy = Long.MAX_VALUE;

    public StoreDeadline() {
        this(Waiter.BLOCKING);
    }

    public StoreDeadline(Waiter waiter) {
        this.waiter = waiter;
    }

    /** How the request waits. */
    public Waiter waiter() {
        return waiter;
    }

    /** A deadline that lies this far beyond the timeout. */
    public static StoreDeadline extendedBy(long nanos) {
        StoreDeadline deadline = new StoreDeadline();
        deadline.storeNanos = -nanos;
        deadline.allNanos = -nanos;
        return deadline;
    }

    /** What a shared store is given for one call, whose request waits until this time on its {@link WaitClock}. */
    public StoreDeadline sendingBy(long onClock) {
        StoreDeadline forCall = new StoreDeadline(waiter);
        forCall.sendBy = onClock;
        return forCall;
    }

    /** The time on the store's {@link WaitClock} after which nobody waits, so that the call need not be sent. */
    public long sendBy() {
        return sendBy;
    }

    /** For a store that has read the clock, so that the engine need not again. */
    public void answeredAt(long millis) {
        answeredAtMillis = millis;
    }

    /** When the latest call was answered. */
    public long answeredAt(Clock clock) {
        return answeredAtMillis != 0 ? answeredAtMillis : clock.millis();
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
