package dev.ratelimit.internal.store;

import java.util.List;

/** The buckets, as the engine sees them. Each layer between the engine and a store has this shape too. Thread-safe. */
public interface Buckets {

    /**
     * Applies one operation to distinct buckets, and answers in their order. A refused {@link Operation#TAKE} has
     * charged none of them. Blocks until the deadline at most, even if interrupted.
     *
     * @param charges a caller's own buckets first, and those that callers share last
     * @throws StoreException if the store does not answer. With the fallback layer in place, only a reset throws
     */
    List<Reading> apply(Operation operation, List<Charge> charges, StoreDeadline deadline);

    /** Forgets every bucket. Throws {@link StoreException} if the store does not answer. */
    void clear();
}
