package dev.ratelimit.internal.store;

import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Holds buckets. Thread-safe. A failure is a {@link StoreException} in the future, never thrown. */
public interface BucketStore extends AutoCloseable {

    /**
     * Applies one operation to distinct buckets, at most once, and answers in their order.
     *
     * @param deadline the {@link System#nanoTime} after which nobody waits, so that the call need not be sent
     */
    CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, long deadline);

    /** Whether one call may hold the buckets of different owners. */
    boolean spansOwners();

    /** Forgets every bucket. Blocks. */
    void clear();

    @Override
    default void close() {}
}
