package dev.ratelimit.internal.subscription;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * Limits the look-ups that find nobody or fail, in all and from each address. Those that find a customer are free, so a
 * fresh instance learns its customers as fast as the database answers.
 */
final class MissBudget {

    private static final int PER_SECOND = 25;
    private static final int PER_SECOND_FROM_ONE_ADDRESS = 5;
    private static final long SECOND_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final long BURST_NANOS = 4 * SECOND_NANOS;
    private static final int MOST_ADDRESSES = 10_000;

    private final LongSupplier nanoTime;
    // Each is the time by which the misses so far will have been paid for.
    private final AtomicLong all;
    private final Cache<Digest, AtomicLong> byAddress = Caffeine.newBuilder()
            .maximumSize(MOST_ADDRESSES)
            .executor(Runnable::run)
            .build();

    MissBudget(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        all = new AtomicLong(nanoTime.getAsLong());
    }

    boolean allows(Key address) {
        long horizon = nanoTime.getAsLong() + BURST_NANOS;
        AtomicLong own = byAddress.getIfPresent(address.digest());
        return all.get() - horizon < 0 && (own == null || own.get() - horizon < 0);
    }

    /** An address pays for a slow look-up by its duration, so that it can keep no more than one thread busy. */
    void spend(Key address, long tookNanos) {
        long now = nanoTime.getAsLong();
        spend(all, SECOND_NANOS / PER_SECOND, now);
        if (!address.isShared()) {
            spend(
                    byAddress.get(address.digest(), first -> new AtomicLong(now)),
                    Math.max(tookNanos, SECOND_NANOS / PER_SECOND_FROM_ONE_ADDRESS),
                    now);
        }
    }

    private static void spend(AtomicLong paidAt, long cost, long now) {
        paidAt.updateAndGet(at -> now + Math.max(0, at - now) + cost);
    }
}
