package dev.ratelimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Calls in the form that {@code batch.lua} describes, and its reply in the form that callers read. */
final class Batch {

    private static final int CHARGE_BYTES = 24;
    private static final long LOADED_AT = System.nanoTime();
    private static final long DEPLOY_NANOS = TimeUnit.HOURS.toNanos(1);
    private static final int LASTING = 1;
    private static final int TALLY = 2;
    private static final int HEAD_BYTES = 71;
    private static final int JOINT_AT = 95;
    private static final int JOINT_BYTES = 4;
    private static final int READING_BYTES = 25;
    private static final int MONTH_BYTES = 39;
    private static final int SPEC_BYTES = 42 + HEAD_BYTES + JOINT_BYTES;
    private static final Reading.Status[] STATUSES = Reading.Status.values();
    private static final LoadingCache<SpecValues, byte[]> PACKED_SPECS =
            Caffeine.newBuilder().maximumSize(10_000).executor(Runnable::run).build(Batch::pack);

    private final List<QueuedCall> calls;
    private final @Nullable Clock clock;
    private final Map<String, Integer> keys = new LinkedHashMap<>();
    private final Map<SpecValues, Integer> specs = new LinkedHashMap<>(4);
    private final int nonce = ThreadLocalRandom.current().nextInt();

    private final StoreKeys names;
    private final Sightings sightings;
    private final ToIntFunction<Digest> masters;
    private final Set<String> withFormerNames = new HashSet<>();
    private final Queue<SentMonth> months = new ArrayDeque<>(0);
    private ByteBuffer packed;
    private int replyBytes = Integer.BYTES;
    private boolean foundLoss;
    private boolean hasLastingMonths;

    /** All that the script reads of a spec. Each customer with a renewal date has specs of their own, alike in these. */
    private record SpecValues(Algorithm algorithm, Limit limit, long banMillis, long slack) {}

    private record SentMonth(Sightings.@Nullable Sighting seen, boolean withFormers) {}

    /** {@code masters} gives a number for the server that an owner's keys are on, the same on every instance. */
    Batch(
            List<QueuedCall> calls,
            StoreKeys names,
            @Nullable Clock clock,
            Sightings sightings,
            ToIntFunction<Digest> masters) {
        this.calls = calls;
        this.names = names;
        this.clock = clock;
        this.sightings = sightings;
        this.masters = masters;
        packed = ByteBuffer.allocate(calls.size() * CHARGE_BYTES);
        for (QueuedCall call : calls) {
            for (int i = 0; i < call.charges().size(); i++) {
                add(call.operation(), call.charges().get(i), i == call.charges().size() - 1);
            }
        }
    }

    List<Object> keys() {
        return new ArrayList<>(keys.keySet());
    }

    @SuppressWarnings("ByteBufferBackingArray") // It is allocated here.
    Object[] arguments() {
        ByteBuffer all = ByteBuffer.allocate(
                        Integer.BYTES + Short.BYTES + specs.size() * SPEC_BYTES + packed.position())
                .putInt(nonce)
                .putShort((short) specs.size());
        specs.keySet().forEach(spec -> all.put(PACKED_SPECS.get(spec)));
        byte[] bytes = all.put(packed.duplicate().flip()).array();
        return clock == null ? new Object[] {bytes} : new Object[] {bytes, Long.toString(clock.millis())};
    }

    /** Each call's readings, in the order of the calls. */
    List<List<Reading>> read(byte[] reply) {
        ByteBuffer bytes = ByteBuffer.wrap(reply);
        // After a proxy loses a reply, the next one on that connection is taken for it.
        if (reply.length != replyBytes || bytes.getInt() != nonce) {
            throw new StoreException(StoreException.Kind.ERROR, "a reply belonged to another call");
        }
        List<List<Reading>> answers = new ArrayList<>(calls.size());
        for (QueuedCall call : calls) {
            Reading[] readings = new Reading[call.charges().size()];
            for (int i = 0; i < readings.length; i++) {
                readings[i] =
                        new Reading(STATUSES[bytes.get()], (long) bytes.getDouble(), (long) bytes.getDouble(), (long)
                                bytes.getDouble());
                Charge charge = call.charges().get(i);
                if (charge.spec().isMonth()) {
                    foundLoss |= bytes.get() != 0;
                    byte[] value = new byte[Sightings.BYTES];
                    bytes.get(value);
                    SentMonth sent = months.remove();
                    sightings.add(charge, sent.seen, value, sent.withFormers);
                }
            }
            answers.add(Arrays.asList(readings));
        }
        return answers;
    }

    boolean hasLastingMonths() {
        return hasLastingMonths;
    }

    /** Whether the reply that was read says that a month had to be put back. */
    boolean foundLoss() {
        return foundLoss;
    }

    @SuppressWarnings("EnumOrdinal") // The script numbers the operations in the same order.
    private void add(Operation operation, Charge charge, boolean last) {
        BucketSpec spec = charge.spec();
        String bucket = names.bucket(charge);
        room(CHARGE_BYTES)
                .put((byte) operation.ordinal())
                .put((byte) (last ? 1 : 0))
                .putShort(index(keys, bucket))
                .putShort(spec.banMillis() > 0 ? index(keys, names.ban(charge)) : 0)
                .putShort(index(specs, new SpecValues(spec.algorithm(), spec.limit(), spec.banMillis(), spec.slack())))
                .putDouble((double) charge.tokens())
                .putDouble((double) (operation == Operation.ADJUST ? charge.ageMillis() : charge.maxWaitMillis()));
        replyBytes += READING_BYTES;
        if (spec.holdsPermits()) {
            // Permits that were taken rule by rule outlast a deploy only by their calls.
            boolean former = spec.isAllowance() && System.nanoTime() - LOADED_AT < DEPLOY_NANOS;
            extra(Long.BYTES + Short.BYTES)
                    .putLong(charge.permit())
                    .putShort(former ? index(keys, names.key(charge.owner(), spec.nameUnderRule())) : 0);
        } else if (spec.isMonth()) {
            addMonth(operation, charge, bucket);
        }
    }

    /** Redis has no time zones. It gets the month's ends around this instance's time, and picks by its own. */
    private void addMonth(Operation operation, Charge charge, String bucket) {
        BucketSpec spec = charge.spec();
        long now = clock == null ? System.currentTimeMillis() : clock.millis();
        Months.Around month = spec.months().around(now);
        hasLastingMonths |= spec.isLasting();
        Sightings.Sighting seen = sightings.of(charge);
        // A reset has to see every former count, or one would be added after it.
        boolean asks = seen == null || seen.mayLackFormerCounts() || operation == Operation.RESET;
        List<String> former = asks && withFormerNames.add(bucket)
                ? spec.formers().names().get().toList()
                : List.of();
        ByteBuffer extra = extra(MONTH_BYTES + Short.BYTES * former.size() + (seen == null ? 0 : Sightings.BYTES))
                .putLong(month.start())
                .putLong(month.end())
                .putLong(month.nextEnd())
                .put((byte) (spec.isTally() ? TALLY : spec.isLasting() ? LASTING : 0))
                .putInt(masters.applyAsInt(charge.owner()))
                .putLong(sightings.doubtAge(now))
                .putShort((short) former.size());
        former.forEach(name -> extra.putShort(index(keys, names.key(charge.owner(), name))));
        if (seen != null) {
            seen.writeTo(extra);
        }
        months.add(new SentMonth(seen, asks));
        replyBytes += 1 + Sightings.BYTES;
    }

    private ByteBuffer extra(int bytes) {
        return room(Short.BYTES + bytes).putShort((short) bytes);
    }

    private ByteBuffer room(int bytes) {
        if (packed.remaining() < bytes) {
            packed = ByteBuffer.allocate(2 * packed.capacity() + bytes).put(packed.flip());
        }
        return packed;
    }

    /** Its number in the table, from 1 as in Lua. */
    private static <T> short index(Map<T, Integer> table, T item) {
        Integer next = table.size() + 1;
        return Objects.requireNonNullElse(table.putIfAbsent(item, next), next).shortValue();
    }

    /** Ends with the parts of a bucket that Bucket4j alone writes, so that the script need not know the whole format. */
    private static byte[] pack(SpecValues spec) {
        byte[] fresh = spec.limit.kind() == Limit.Kind.RATE
                ? Bucket4jBuckets.serializeFull(BucketSpec.of("", spec.algorithm, spec.limit))
                : new byte[JOINT_AT + JOINT_BYTES];
        return ByteBuffer.allocate(SPEC_BYTES)
                .put(spec.algorithm.code().getBytes(US_ASCII))
                .putDouble((double) spec.limit.count())
                .putDouble((double) spec.limit.periodMillis())
                .putDouble((double) spec.limit.capacity())
                .putDouble((double) spec.banMillis)
                .putDouble((double) spec.slack)
                .put(fresh, 0, HEAD_BYTES)
                .put(fresh, JOINT_AT, JOINT_BYTES)
                .array();
    }
}
