package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Buckets.Operation;
import java.nio.ByteBuffer;

/** One algorithm's state. The store locks around it and advances it before anything else. Times are milliseconds. */
interface BucketAlgorithm {

    /** Lets time pass. A clock that went back changes nothing. */
    void advance(long now);

    /** The state that one charge works on. It replaces this one if the charge spends. */
    default BucketAlgorithm seenBy(Operation operation, BucketSpec spec, long now) {
        return this;
    }

    /** From then on a fresh state would answer the same. */
    default long neededUntil(long now) {
        return now + millisUntilSpent(0, now);
    }

    /** The tokens in use, rounded up. */
    long spent();

    /** The time until at most {@code target} tokens are in use. */
    long millisUntilSpent(long target, long now);

    /** The permit is the charge's, and matters only to a {@link PermitSet}. */
    void spend(long tokens, long permit, long now);

    /** Gives back tokens that were spent at about that time, or before. */
    void refund(long tokens, long permit, long spentAt);

    /** Its size in the heap, in plain buckets. */
    default int weight() {
        return 1;
    }

    /** Moves to the limit of an admitted charge, for the algorithms that store one. */
    default void adopt(BucketSpec spec, long now) {}

    /** The stored form, which docs/architecture.md describes and every later release must read. */
    byte[] encode();

    /** Takes on a stored state, and throws a {@link RuntimeException} if the bytes are not one. */
    void decode(ByteBuffer bytes);
}
