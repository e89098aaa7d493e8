package dev.ratelimit.internal.store;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import io.github.bucket4j.Bandwidth;
import io.github.bucket4j.BandwidthBuilder.BandwidthBuilderRefillStage;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.BucketState;
import io.github.bucket4j.MathType;
import io.github.bucket4j.distributed.remote.RemoteBucketState;
import io.github.bucket4j.distributed.remote.RemoteStat;
import io.github.bucket4j.distributed.serialization.DataOutputSerializationAdapter;
import io.github.bucket4j.distributed.serialization.Scope;
import io.github.bucket4j.distributed.versioning.Version;
import io.github.bucket4j.distributed.versioning.Versions;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;

/**
 * How limits map to Bucket4j, and how its state is read. A state keeps the limit it was last charged under, which may
 * not be today's: what counts is what was spent, its capacity minus its tokens.
 */
public final class Bucket4jBuckets {

    public static final long NANOS_PER_MILLI = 1_000_000;

    /** The stored format, pinned so that a newer Bucket4j writes what the script reads. */
    public static final Version FORMAT = Versions.v_7_0_0;

    // One for all of a limit's buckets. Their own would be most of what each takes in the heap.
    private static final LoadingCache<Shape, BucketConfiguration> CONFIGURATIONS =
            Caffeine.newBuilder().maximumSize(10_000).executor(Runnable::run).build(Shape::configuration);

    private record Shape(boolean fixedWindow, long capacity, long count, Duration period) {

        BucketConfiguration configuration() {
            BandwidthBuilderRefillStage sized = Bandwidth.builder().capacity(capacity);
            return new BucketConfiguration(List.of((fixedWindow
                            ? sized.refillIntervallyAligned(count, period, Instant.EPOCH)
                            : sized.refillGreedy(count, period))
                    .build()));
        }
    }

    private static final int STORED_BYTES = 107;

    private Bucket4jBuckets() {}

    public static BucketConfiguration configuration(BucketSpec spec) {
        return configuration(spec, spec.limit().capacity());
    }

    public static BucketConfiguration configuration(BucketSpec spec, long capacity) {
        return CONFIGURATIONS.get(new Shape(
                spec.algorithm() == Algorithm.FIXED_WINDOW,
                capacity,
                spec.limit().count(),
                Duration.ofMillis(spec.limit().periodMillis())));
    }

    public static BucketState full(BucketConfiguration configuration, long nowMillis) {
        long now = nowMillis * NANOS_PER_MILLI;
        BucketState state = BucketState.createInitialState(configuration, MathType.INTEGER_64_BITS, now);
        state.refillAllBandwidth(now);
        return state;
    }

    /** A bucket that nobody has charged, as Bucket4j's proxies store it. */
    public static byte[] serializeFull(BucketSpec spec) {
        return serialize(full(configuration(spec), 0));
    }

    public static byte[] serialize(BucketState state) {
        RemoteBucketState remote = new RemoteBucketState(state, new RemoteStat(0), null);
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(STORED_BYTES);
        try {
            RemoteBucketState.SERIALIZATION_HANDLE.serialize(
                    DataOutputSerializationAdapter.INSTANCE,
                    new DataOutputStream(bytes),
                    remote,
                    FORMAT,
                    Scope.PERSISTED_STATE);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }

    /** Throws a {@link RuntimeException} if the bytes are not a bucket with one bandwidth. */
    public static BucketState deserialize(byte[] bytes) {
        if (bytes.length != STORED_BYTES) {
            throw new IllegalArgumentException("Not a bucket");
        }
        try {
            return RemoteBucketState.SERIALIZATION_HANDLE
                    .deserialize(
                            DataOutputSerializationAdapter.INSTANCE,
                            new DataInputStream(new ByteArrayInputStream(bytes)))
                    .getState();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static boolean isUnder(Limit limit, BucketState state) {
        Bandwidth stored = bandwidth(state);
        return stored.getCapacity() == limit.capacity() && stored.getRefillTokens() == limit.count();
    }

    public static long spent(BucketState state) {
        return bandwidth(state).getCapacity() - state.getAvailableTokens();
    }

    /** The time until at most {@code target} tokens are spent, at the stored rate. */
    public static long millisUntilSpent(long target, BucketState state, long nowMillis) {
        long deficit = spent(state) - target;
        if (deficit <= 0) {
            return 0;
        }
        Bandwidth stored = bandwidth(state);
        double millis;
        if (stored.isRefillIntervally()) {
            long nanos = state.calculateDelayNanosAfterWillBePossibleToConsume(
                    state.getAvailableTokens() + deficit, nowMillis * NANOS_PER_MILLI, false);
            millis = (double) -Math.floorDiv(-nanos, NANOS_PER_MILLI);
        } else {
            // Bucket4j rounds this wait down, and a caller who came back then would be refused again.
            long period = stored.getRefillPeriodNanos() / NANOS_PER_MILLI;
            long begun = state.getRoundingError(0) / NANOS_PER_MILLI;
            millis = Math.ceil(((double) deficit * period - begun) / stored.getRefillTokens());
        }
        return Math.min((long) millis, Reading.FOREVER_MILLIS);
    }

    private static Bandwidth bandwidth(BucketState state) {
        return state.getConfiguration().getBandwidths()[0];
    }
}
