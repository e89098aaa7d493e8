package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.support.Waiter;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Holds buckets. Thread-safe. A failure is a {@link StoreException} in the future, never thrown. */
public interface BucketStore extends AutoCloseable {

    /**
     * Applies one operation to distinct buckets, at most once, and answers in their order.
     *
     * @param deadline the time on the {@link #waitClock} after which nobody waits, so that the call need not be sent
     */
    CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, long deadline);

    /** The same, for a store whose calls share round trips: the waiter chooses when to {@linkplain Waiter#send send}. */
    default CompletableFuture<List<Reading>> apply(
            Operation operation, List<Charge> charges, long deadline, Waiter waiter) {
        return apply(operation, charges, deadline);
    }

    /** The same clock every time, in a store that can keep a call waiting. */
    default WaitClock waitClock() {
        return new WaitClock();
    }

    /** A number that owners share if their buckets are on one server. Call it only once the store has answered. */
    default int serverOf(Digest owner) {
        return 0;
    }

    /** Whether one call may hold the buckets of different owners. */
    boolean spansOwners();

    /** Forgets every bucket. Blocks. */
    void clear();

    @Override
    default void close() {}
}
