package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.store.memory.EncodedBuckets;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Checks all of a call's buckets in one transaction, with the algorithms of the memory store. */
final class PostgresStore implements Buckets {

    private static final int CLEARED_AT_ONCE = 64;

    private final Batches batches;
    private final Background background;
    private final StoreKeys keys;

    PostgresStore(Batches batches, Background background, StoreKeys keys) {
        this.batches = batches;
        this.background = background;
        this.keys = keys;
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        return batches.submit(
                EncodedBuckets.keysOf(charges, keys),
                deadline.sendBy(),
                operation == Operation.TAKE,
                batch -> batch.buckets().run(operation, charges));
    }

    @Override
    public WaitClock waitClock() {
        return batches.waitClock();
    }

    /** A few at a time and under their locks, so that no check waits long or writes an old count back. */
    @Override
    public void clear() {
        List<String> some = List.of(keys.prefix() + ":{");
        while (!some.isEmpty()) {
            String after = some.get(some.size() - 1);
            some = background.call(transaction -> clearAfter(after, transaction));
        }
    }

    @Override
    public void close() {
        batches.close();
    }

    private List<String> clearAfter(String key, Transaction transaction) {
        // The bar is the character after the brace.
        List<String> some = transaction.query(
                "SELECT key FROM ratelimit.ratelimit_buckets WHERE key > ? AND key < ? ORDER BY key LIMIT "
                        + CLEARED_AT_ONCE,
                row -> row.getString(1),
                key,
                keys.prefix() + ":|");
        transaction.lock(some);
        transaction.makeDurable();
        transaction.later("DELETE FROM ratelimit.ratelimit_buckets WHERE key = ANY (?::text[])", (Object)
                some.toArray(String[]::new));
        return some;
    }
}
