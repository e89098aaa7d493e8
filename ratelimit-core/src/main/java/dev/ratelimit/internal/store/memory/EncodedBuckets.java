package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreKeys;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The algorithms of the memory store, for a store that keeps bytes and can lock them. One of these serves one
 * transaction, at one moment: it decodes each bucket once, and encodes those that changed in {@link #flush}.
 */
public final class EncodedBuckets extends BucketTable {

    private static final byte[] NOTHING = {};

    private final Values values;
    private final StoreKeys keys;
    private final long time;
    private final Map<String, Decoded> decoded = new HashMap<>();

    /** From {@code expiresAt} on, it is as good as absent. */
    @SuppressWarnings("ArrayRecordComponent") // Values are never compared.
    public record Value(byte[] bytes, long expiresAt) {
        public static final Value ABSENT = new Value(NOTHING, 0);
    }

    /** The stored values of the owners whose locks are held. */
    public interface Values {
        /** Says that these are about to be asked for, so that one read can fetch them all. */
        void load(Collection<String> keys);

        Value get(String key);

        /** A {@code durable} value must outlast a crash of the store. */
        void put(String key, Value value, boolean durable);
    }

    private static final class Decoded extends Bucket {
        boolean changed;

        Decoded(BucketAlgorithm state) {
            super(state);
        }
    }

    public EncodedBuckets(Values values, StoreKeys keys, long now) {
        this.values = values;
        this.keys = keys;
        time = now;
    }

    /** The keys that these charges are likely to read. */
    public static List<String> keysOf(List<Charge> charges, StoreKeys keys) {
        List<String> all = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            all.add(keys.bucket(charge));
            if (charge.spec().banMillis() > 0) {
                all.add(keys.ban(charge));
            }
            int formers = charge.spec().formers().count();
            if (formers > 1 && formers <= MonthCounter.FEW_FORMERS) {
                all.addAll(formerKeys(charge, keys));
            }
        }
        return all;
    }

    public List<Reading> run(Operation operation, List<Charge> charges) {
        if (operation == Operation.RESET) {
            charges.forEach(charge -> values.load(formerKeys(charge, keys)));
        }
        return settle(operation, charges, time);
    }

    public void flush() {
        decoded.forEach((key, bucket) -> {
            long stored = values.get(key).expiresAt();
            if (bucket.state instanceof MonthCounter month) {
                long until = month.neededUntil(time);
                // A refused call can still move a month's end. One that has ended stays, since the next begins there.
                if (until > time && (bucket.changed || until != stored)) {
                    values.put(key, new Value(month.encode(), until), true);
                }
            } else if (bucket.changed) {
                // Never earlier than before, since the clock may have gone back.
                long until = Math.max(stored, bucket.state.neededUntil(time));
                values.put(key, new Value(bucket.state.encode(), until), false);
            }
        });
    }

    @Override
    Bucket open(Charge charge, long now) {
        BucketSpec spec = charge.spec();
        return open(
                keys.bucket(charge),
                () -> spec.holdsPermits() ? new PermitSet(spec.limit().periodMillis()) : fresh(spec, now));
    }

    @Override
    void save(Bucket bucket, Charge charge, long now) {
        ((Decoded) bucket).changed = true;
    }

    @Override
    Stream<BucketAlgorithm> formers(Charge charge, long now) {
        List<String> formers = formerKeys(charge, keys);
        values.load(formers);
        return formers.stream().map(key -> open(key, MonthCounter::new).state);
    }

    @Override
    long bannedUntil(Charge charge) {
        return values.get(keys.ban(charge)).expiresAt();
    }

    @Override
    void startBan(Charge charge, long now) {
        values.put(keys.ban(charge), new Value(NOTHING, now + charge.spec().banMillis()), true);
    }

    @Override
    void forget(Digest owner, String name) {
        String key = keys.key(owner, name);
        decoded.remove(key);
        if (!isFirstFormat(name) && values.get(key).expiresAt() > time) {
            values.put(key, Value.ABSENT, true);
        }
    }

    @Override
    long slack(BucketSpec spec) {
        return spec.slack();
    }

    private Decoded open(String key, Supplier<BucketAlgorithm> fresh) {
        Decoded bucket = decoded.get(key);
        if (bucket == null) {
            bucket = new Decoded(fresh.get());
            Value stored = values.get(key);
            try {
                if (stored.expiresAt() > time) {
                    bucket.state.decode(ByteBuffer.wrap(stored.bytes()));
                }
                bucket.state.advance(time);
            } catch (RuntimeException notOurs) {
                bucket.state = fresh.get();
                bucket.state.advance(time);
            }
            decoded.put(key, bucket);
        }
        return bucket;
    }

    private static List<String> formerKeys(Charge charge, StoreKeys keys) {
        return charge.spec()
                .formers()
                .names()
                .get()
                .filter(name -> !isFirstFormat(name))
                .map(name -> keys.key(charge.owner(), name))
                .toList();
    }

    /** Only Redis has ever held those. */
    private static boolean isFirstFormat(String month) {
        return month.endsWith(":mo");
    }
}
