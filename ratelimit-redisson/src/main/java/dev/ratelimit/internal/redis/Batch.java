package dev.ratelimit.internal.redis;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.ToIntFunction;
import org.jspecify.annotations.Nullable;

/** Calls in the form that {@code calls.lua} reads, and its reply in the form that callers read. */
final class Batch {

    private static final int USUAL_CALL_BYTES = 32;
    private static final long LOADED_AT = System.nanoTime();
    private static final long DEPLOY_NANOS = TimeUnit.HOURS.toNanos(1);
    private static final int LASTING = 1;
    private static final int TALLY = 2;
    private static final int BUCKET_BYTES = 107;
    private static final int READING_BYTES = 25;
    private static final int SPEC_BYTES = 42;
    private static final int FIRST_SPEC_ARGUMENT = 3;
    private static final Reading.Status[] STATUSES = Reading.Status.values();
    private static final Cache<SpecValues, byte[]> PACKED_SPECS =
            Caffeine.newBuilder().maximumSize(10_000).executor(Runnable::run).build();

    private final List<QueuedCall> calls;
    private final @Nullable Clock clock;
    private final Map<String, Integer> keys = new LinkedHashMap<>();
    private final Map<SpecValues, Integer> specs = new HashMap<>();
    private final List<byte[]> packedSpecs = new ArrayList<>();
    private final int nonce = ThreadLocalRandom.current().nextInt();
    private final ByteArrayOutputStream packed;
    private final StoreKeys names;
    private final Sightings sightings;
    private final ToIntFunction<Digest> masters;
    private final Set<String> withFormerNames = new HashSet<>();
    private int replyBytes = Integer.BYTES;
    private boolean foundLoss;
    private boolean hasLastingMonths;

    /** All that the script reads of a spec. Each customer with a renewal date has specs of their own, alike in these. */
    private record SpecValues(Algorithm algorithm, Limit limit, long banMillis, long slack) {}

    /** {@code masters} gives a number for the server that an owner's keys are on, the same on every instance. */
    @SuppressWarnings("EnumOrdinal") // The script numbers the operations in the same order.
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
        packed = new ByteArrayOutputStream(calls.size() * USUAL_CALL_BYTES);
        ByteBuffer part = ByteBuffer.allocate(USUAL_CALL_BYTES);
        write(part.putInt(nonce));
        for (QueuedCall call : calls) {
            write(part.put((byte) call.operation().ordinal())
                    .putShort((short) call.charges().size()));
            for (Charge charge : call.charges()) {
                String bucket = names.bucket(charge);
                write(part.putShort(keyIndex(bucket))
                        .putShort(charge.spec().banMillis() > 0 ? keyIndex(names.ban(charge)) : 0)
                        .putShort(specIndex(charge.spec()))
                        .putDouble((double) charge.tokens())
                        .putDouble((double)
                                (call.operation() == Operation.ADJUST ? charge.ageMillis() : charge.maxWaitMillis())));
                replyBytes += READING_BYTES;
                if (charge.spec().holdsPermits()) {
                    // Permits that were taken rule by rule outlast a deploy only by their calls.
                    boolean former = charge.spec().isAllowance() && System.nanoTime() - LOADED_AT < DEPLOY_NANOS;
                    write(part.putShort((short) (Long.BYTES + Short.BYTES))
                            .putLong(charge.permit())
                            .putShort(
                                    former
                                            ? keyIndex(names.key(
                                                    charge.owner(),
                                                    charge.spec().nameUnderRule()))
                                            : 0));
                } else if (charge.spec().algorithm() == Algorithm.MONTH) {
                    write(month(charge, bucket, call.operation()));
                    replyBytes += 1 + Sightings.BYTES;
                }
            }
        }
    }

    List<Object> keys() {
        return new ArrayList<>(keys.keySet());
    }

    Object[] arguments() {
        List<byte[]> arguments = new ArrayList<>();
        arguments.add(packed.toByteArray());
        arguments.add((clock == null ? "" : Long.toString(clock.millis())).getBytes(US_ASCII));
        arguments.addAll(packedSpecs);
        return arguments.toArray();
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
                if (charge.spec().algorithm() == Algorithm.MONTH) {
                    foundLoss |= bytes.get() != 0;
                    byte[] value = new byte[Sightings.BYTES];
                    bytes.get(value);
                    sightings.add(
                            charge,
                            value,
                            !withFormerNames.isEmpty() && withFormerNames.contains(names.bucket(charge)));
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

    /** Redis has no time zones. It gets the month's ends around this instance's time, and picks by its own. */
    private ByteBuffer month(Charge charge, String bucket, Operation operation) {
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
        int length = 3 * Long.BYTES
                + 1
                + Integer.BYTES
                + Long.BYTES
                + Short.BYTES * (1 + former.size())
                + (seen == null ? 0 : Sightings.BYTES);
        ByteBuffer extra = ByteBuffer.allocate(Short.BYTES + length)
                .putShort((short) length)
                .putLong(month.start())
                .putLong(month.end())
                .putLong(month.nextEnd())
                .put((byte) (spec.isTally() ? TALLY : spec.isLasting() ? LASTING : 0))
                .putInt(masters.applyAsInt(charge.owner()))
                .putLong(sightings.doubtAge(now))
                .putShort((short) former.size());
        former.forEach(name -> extra.putShort(keyIndex(names.key(charge.owner(), name))));
        return seen == null ? extra : extra.put(seen.value());
    }

    @SuppressWarnings("ByteBufferBackingArray") // Every part is allocated here.
    private void write(ByteBuffer part) {
        packed.write(part.array(), 0, part.position());
        part.clear();
    }

    private short keyIndex(String key) {
        Integer next = keys.size() + 1;
        return Objects.requireNonNullElse(keys.putIfAbsent(key, next), next).shortValue();
    }

    private short specIndex(BucketSpec spec) {
        SpecValues values = new SpecValues(spec.algorithm(), spec.limit(), spec.banMillis(), spec.slack());
        Integer index = specs.get(values);
        if (index == null) {
            index = FIRST_SPEC_ARGUMENT + specs.size();
            specs.put(values, index);
            packedSpecs.add(PACKED_SPECS.get(values, unpacked -> pack(spec)));
        }
        return index.shortValue();
    }

    /** Ends with a fresh bucket as Bucket4j writes it, so that the script never has to know the whole format. */
    private static byte[] pack(BucketSpec spec) {
        byte[] fresh =
                spec.limit().kind() == Limit.Kind.RATE ? Bucket4jBuckets.serializeFull(spec) : new byte[BUCKET_BYTES];
        return ByteBuffer.allocate(SPEC_BYTES + fresh.length)
                .put(spec.algorithm().code().getBytes(US_ASCII))
                .putDouble((double) spec.limit().count())
                .putDouble((double) spec.limit().periodMillis())
                .putDouble((double) spec.limit().capacity())
                .putDouble((double) spec.banMillis())
                .putDouble((double) spec.slack())
                .put(fresh)
                .array();
    }
}
