package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.EncodedBuckets;
import dev.ratelimit.internal.store.memory.EncodedBuckets.Value;
import java.time.Clock;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One transaction's view of the buckets' table: it locks and reads its keys at once, and writes what changed at once. */
final class Batch implements EncodedBuckets.Values {

    private final Transaction transaction;
    private final Map<String, Value> values = new HashMap<>();
    private final Map<String, Value> changed = new LinkedHashMap<>();
    private final long now;
    private final EncodedBuckets buckets;

    /** With no clock it uses the database's. */
    Batch(Transaction transaction, Set<String> keys, StoreKeys names, @Nullable Clock clock) {
        this.transaction = transaction;
        transaction.lock(keys);
        load(keys);
        now = clock == null ? transaction.now() : clock.millis();
        buckets = new EncodedBuckets(this, names, now);
    }

    long now() {
        return now;
    }

    EncodedBuckets buckets() {
        return buckets;
    }

    @Override
    public void load(Collection<String> keys) {
        String[] missing = keys.stream()
                .filter(key -> values.putIfAbsent(key, Value.ABSENT) == null)
                .toArray(String[]::new);
        if (missing.length > 0) {
            transaction
                    .query(
                            "SELECT key, value, expires_at FROM ratelimit.ratelimit_buckets WHERE key = ANY (?::text[])",
                            row -> Map.entry(row.getString(1), new Value(row.getBytes(2), row.getLong(3))),
                            (Object) missing)
                    .forEach(row -> values.put(row.getKey(), row.getValue()));
        }
    }

    @Override
    public Value get(String key) {
        if (!values.containsKey(key)) {
            load(List.of(key));
        }
        return values.getOrDefault(key, Value.ABSENT);
    }

    @Override
    public void put(String key, Value value, boolean durable) {
        values.put(key, value);
        changed.put(key, value);
        if (durable) {
            transaction.makeDurable();
        }
    }

    void write() {
        buckets.flush();
        if (!changed.isEmpty()) {
            transaction.later(
                    """
                    INSERT INTO ratelimit.ratelimit_buckets SELECT * FROM unnest(?::text[], ?::bytea[], ?::bigint[])
                    ON CONFLICT (key) DO UPDATE SET value = excluded.value, expires_at = excluded.expires_at""",
                    changed.keySet().toArray(String[]::new),
                    changed.values().stream().map(Value::bytes).toArray(byte[][]::new),
                    changed.values().stream().mapToLong(Value::expiresAt).toArray());
        }
    }
}
