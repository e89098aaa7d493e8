package dev.ratelimit.internal.store.redis;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Charge;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The months that this instance has seen, each as Redis last stored it. A charge brings its sighting along, so that the
 * script can put back what Redis has lost; see {@code month.lua}. Thread-safe.
 */
final class Sightings {
    static final int BYTES = 80;
    private static final long FORMERS_EVERY_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final int END = 12;
    private static final int BORN = 28;
    private static final int WRITTEN = 44;
    private static final int FOLDED = 68;

    private final Cache<Id, Sighting> latest;
    private volatile long doubtedAt;

    private record Id(Digest owner, String name) {}

    /** The value's format is the script's. */
    record Sighting(Digest owner, BucketSpec spec, ByteBuffer value, long formersAskedAt) {
        /** Former counts may go on rising, so once there are any, every call asks. A change of rules can bring new ones. */
        boolean mayLackFormerCounts() {
            return value.getLong(FOLDED) > 0 || System.nanoTime() - formersAskedAt > FORMERS_EVERY_NANOS;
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
    void add(Charge charge, byte[] value, boolean askedFormers) {
        Sighting seen = new Sighting(charge.owner(), charge.spec(), ByteBuffer.wrap(value), System.nanoTime());
        if (seen.value.getLong(BORN) != 0) {
            latest.asMap()
                    .merge(
                            new Id(charge.owner(), charge.spec().name()),
                            seen,
                            (old, next) -> new Sighting(
                                    next.owner,
                                    next.spec,
                                    next.isLaterThan(old) ? next.value : old.value,
                                    askedFormers ? next.formersAskedAt : old.formersAskedAt));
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
                .map(seen -> new Charge(seen.owner, seen.spec.asTally(false), 0))
                .iterator();
    }
}
