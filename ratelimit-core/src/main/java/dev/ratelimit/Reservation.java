package dev.ratelimit;

import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * Tokens held for work whose cost is known only as it goes, such as a streamed answer. Count what the work uses, and
 * close this however the work ends: what was counted is then charged in place of the estimate. One that is never closed
 * costs its estimate. Thread-safe.
 *
 * @see RateLimiter#reserve
 */
public final class Reservation implements AutoCloseable {

    private static final long CLOSED = -1;

    private final AtomicLong used = new AtomicLong();
    private final LongConsumer settlement;

    /**
     * For a {@link RateLimiter} of your own, such as a test's fake.
     *
     * @param settlement is given what was counted, by the first {@link #close}
     */
    public Reservation(LongConsumer settlement) {
        this.settlement = settlement;
    }

    /**
     * Counts tokens as used, even beyond the estimate. This asks no store, and does nothing after {@link #close}.
     *
     * @throws IllegalArgumentException if the number is negative
     */
    public void add(long tokens) {
        check(tokens);
        used.updateAndGet(before -> before == CLOSED ? CLOSED : before + Math.min(tokens, Long.MAX_VALUE - before));
    }

    /**
     * Replaces what has been counted, for a provider that ends its answer with the exact total. Otherwise as {@link #add}.
     *
     * @throws IllegalArgumentException if the number is negative
     */
    public void set(long total) {
        check(total);
        used.updateAndGet(before -> before == CLOSED ? CLOSED : total);
    }

    /**
     * Refunds what was not used, or leaves the buckets in debt, and gives back any permit. Only the first call counts, and
     * a failing store never makes it throw. It waits for the store as a check does, but not on a thread of Netty's or a
     * non-blocking one of Reactor's.
     */
    @Override
    public void close() {
        long total = used.getAndSet(CLOSED);
        if (total != CLOSED) {
            settlement.accept(total);
        }
    }

    private static void check(long tokens) {
        if (tokens < 0) {
            throw new IllegalArgumentException("A cost cannot be negative");
        }
    }
}
