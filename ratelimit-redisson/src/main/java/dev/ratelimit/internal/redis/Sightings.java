package dev.ratelimit.internal.redis;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Charge;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.Objects;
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

    /** Changed in place, since a write to the cache costs many times what a read does. */
    static final class Sighting {
        private final byte[] value;
        private BucketSpec spec;
        private long formersAskedAt = System.nanoTime();

        private Sighting(BucketSpec spec, byte[] value) {
            this.spec = spec;
            this.value = value;
        }

        /** In the script's format. */
        synchronized void writeTo(ByteBuffer bytes) {
            bytes.put(value);
        }

        /** Former counts may go on rising, so once there are any, every call asks. A change of rules can bring new ones. */
        synchronized boolean mayLackFormerCounts() {
            return field(value, FOLDED) > 0 || System.nanoTime() - formersAskedAt > FORMERS_EVERY_NANOS;
        }

        /** Replies overtake one another, so the later value stays. */
        private synchronized void update(BucketSpec latestSpec, byte[] reported, boolean askedFormers) {
            spec = latestSpec;
            if (field(reported, WRITTEN) >= field(value, WRITTEN)) {
                System.arraycopy(reported, 0, value, 0, BYTES);
            }
            if (askedFormers) {
                formersAskedAt = System.nanoTime();
            }
        }

        private synchronized @Nullable Charge reminder(Digest owner, long nowMillis) {
            return field(value, END) > nowMillis ? new Charge(owner, spec.asTally(false), 0) : null;
        }
    }

    Sightings(long most) {
        latest = Caffeine.newBuilder().maximumSize(most).executor(Runnable::run).build();
    }

    @Nullable
    Sighting of(Charge charge) {
        return latest.getIfPresent(new Id(charge.owner(), charge.spec().name()));
    }

    /** A month that is not stored is no sighting. {@code known} is what {@link #of} gave for the charge. */
    void add(Charge charge, @Nullable Sighting known, byte[] value, boolean askedFormers) {
        if (field(value, BORN) != 0) {
            Sighting sighting = known != null
                    ? known
                    : latest.get(
                            new Id(charge.owner(), charge.spec().name()), first -> new Sighting(charge.spec(), value));
            sighting.update(charge.spec(), value, askedFormers);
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
        return latest.asMap().entrySet().stream()
                .map(seen -> seen.getValue().reminder(seen.getKey().owner, nowMillis))
                .filter(Objects::nonNull)
                .iterator();
    }

    private static long field(byte[] value, int at) {
        return ByteBuffer.wrap(value).getLong(at);
    }
}
