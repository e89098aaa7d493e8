package dev.ratelimit.internal.store.guard;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Recent refusals, so that an empty client's flood stays off the store. Only the very same charges are refused again,
 * so another cost, plan or limit misses it; a refund on this instance voids it.
 */
final class RefusalCache {

    // Bounds how long a refund or reset on another instance goes unseen.
    private static final long LONGEST_MILLIS = 1000;
    private static final int STRIPES = 4096;

    private final Cache<List<Charge>, Refusal> refusals;
    private final AtomicLongArray refundedAt = new AtomicLongArray(STRIPES);
    private final LongSupplier nanoTime;

    RefusalCache(long size, LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        refusals = Caffeine.newBuilder()
                .maximumSize(size)
                .ticker(nanoTime::getAsLong)
                .expireAfterWrite(Duration.ofMillis(LONGEST_MILLIS))
                .executor(Runnable::run)
                .build();
        long now = nanoTime.getAsLong();
        IntStream.range(0, STRIPES).forEach(stripe -> refundedAt.set(stripe, now - 1));
    }

    /** The readings as they would be now, or null if the store has to be asked. */
    @Nullable
    List<Reading> find(List<Charge> charges) {
        Refusal refusal = refusals.estimatedSize() == 0 ? null : refusals.getIfPresent(charges);
        if (refusal == null) {
            return null;
        }
        long now = nanoTime.getAsLong();
        long age = TimeUnit.NANOSECONDS.toMillis(now - refusal.answeredAt());
        // The store read its clock somewhere between the two, rounded down. Trust ends by the earliest such time,
        // and waits run from the latest.
        long oldest = TimeUnit.NANOSECONDS.toMillis(now - refusal.askedAt()) + 1;
        List<Reading> aged = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            Reading then = refusal.readings().get(i);
            boolean refunded = refundedAt.get(charge.owner().stripe(STRIPES)) - refusal.askedAt() >= 0;
            if (!then.fits() && (refunded || oldest >= Math.min(then.waitMillis(), LONGEST_MILLIS))) {
                return null;
            }
            aged.add(new Reading(
                    !then.fits() && charge.spec().banMillis() > 0 ? Reading.Status.BANNED : then.status(),
                    then.remaining(),
                    Math.max(0, then.waitMillis() - age),
                    Math.max(0, then.resetMillis() - age)));
        }
        return aged;
    }

    void remember(List<Charge> charges, List<Reading> readings, long askedAt) {
        refusals.put(charges, new Refusal(readings, askedAt, nanoTime.getAsLong()));
    }

    /** Voids what was asked about these owners up to now, including calls that are still under way. */
    void refunded(List<Charge> charges) {
        long now = nanoTime.getAsLong();
        charges.forEach(charge -> refundedAt.accumulateAndGet(charge.owner().stripe(STRIPES), now, Math::max));
    }

    void clear() {
        refusals.invalidateAll();
    }

    private record Refusal(List<Reading> readings, long askedAt, long answeredAt) {}
}
