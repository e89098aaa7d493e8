package dev.ratelimit.internal.store.guard;

/** The time that one request may still wait for the store. Its stages use it one after another. */
public final class Budget {

    private long spentNanos;

    long left(long timeoutNanos) {
        return timeoutNanos - spentNanos;
    }

    void spend(long nanos) {
        spentNanos += nanos;
    }
}
