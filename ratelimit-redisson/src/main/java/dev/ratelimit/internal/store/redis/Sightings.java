package dev.ratelimit.internal.store.redis;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Charge;
import java.nio.ByteBuffer;
import java.util.Iterator;
import org.jspecify.annotations.Nullable;

/**
 * The months that this instance has seen, each as Redis last stored it. A charge brings its sighting along, so that the
 * script can put back what Redis has lost; see {@code month.lua}. Thread-safe.
 */
final class Sightings {
    static final int BYTES = 80;
    private static final int END = 12;
    private static final int BORN = 28;
    private static final int WRITTEN = 44;
    private static final int FOLDED = 68;

    private final Cache<Id, Sighting> latest;
    private volatile long doubtedAt;

    private record Id(Digest owner, String name) {}

    /** The value's format is the script's. */
    record Sighting(Digest owner, BucketSpec spec, ByteBuffer value, long atNanos) {
        /** Former counts go on rising while some instances still write them, so once there are any, every call asks. */
        boolean mayLack(BucketSpec.Formers formers) {
            return value.getLong(FOLDED) > 0 || formers.since() - atNanos >= 0;
        }

        private boolean isLaterThan(Sighting other) {
            return value.getLong(WRITTEN) >= other.value.getLong(WRITTEN);
        }
    }

    Sightings(long most) {
        latest = Caffeine.newBuilder().maximumSize(most).executor(Runnable::run).build();
    }

    @Nullable
    Sighting of(Charge charge) {
        return latest.getIfPresent(new Id(charge.owner(), charge.spec().name()));
    }

    /** Replies overtake one another, so the later value stays. A month that is not stored is no sighting. */
    void add(Charge charge, byte[] value) {
        Sighting seen = new Sighting(charge.owner(), charge.spec(), ByteBuffer.wrap(value), System.nanoTime());
        if (seen.value.getLong(BORN) != 0) {
            latest.asMap()
                    .merge(
                            new Id(charge.owner(), charge.spec().name()),
                            seen,
                            (old, next) -> next.isLaterThan(old) ? next : old);
        }
    }

    /** Redis may have lost data. */
    void doubt(long nowMillis) {
        doubtedAt = nowMillis;
    }

    long doubtAge(long nowMillis) {
        return Math.max(0, nowMillis - doubtedAt);
    }

    /** A charge of nothing for each month that is still running. */
    Iterator<Charge> reminders(long nowMillis) {
        return latest.asMap().values().stream()
                .filter(seen -> seen.value.getLong(END) > nowMillis)
                .map(seen -> new Charge(seen.owner, seen.spec.asTally(), 0))
                .iterator();
    }
}
