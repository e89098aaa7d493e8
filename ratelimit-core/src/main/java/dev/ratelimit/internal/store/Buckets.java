package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The buckets, as the engine sees them. Each layer between the engine and a store has this shape too. Thread-safe. */
public interface Buckets {

    /**
     * Applies one operation to distinct buckets, and answers in their order. A refused {@link Operation#TAKE} has charged
     * none of them. It never blocks or throws. The answer comes by the deadline, on a thread that must not block either.
     *
     * @param charges a caller's own buckets first, and those that callers share last
     * @return fails with a {@link StoreException} if the store does not answer. With the fallback layer in place, only a
     *     reset or a call in the {@link StoreDeadline#BACKGROUND} fails
     */
    CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline);

    /** Forgets every bucket. Blocks, and throws {@link StoreException} if the store does not answer. */
    void clear();

    /** Whether one call to the store may hold the buckets of different owners. */
    default boolean spansOwners() {
        return true;
    }

    /** For operators and background work: waits for the answer, and throws the failure. */
    default List<Reading> await(Operation operation, List<Charge> charges) {
        return Waiter.join(apply(operation, charges, new StoreDeadline()));
    }

    /** Charges whether or not the tokens are there. It waits for the store, except on an event loop, which serves many calls. */
    default void adjust(List<Charge> charges) {
        CompletableFuture<?> sent = apply(Operation.ADJUST, charges, new StoreDeadline());
        if (!Threads.isEventLoop()) {
            Waiter.join(sent);
        }
    }

    /** Groups items so that each group can go in one call. */
    default <T> Collection<List<T>> inCalls(List<T> items, Function<T, Digest> owner) {
        if (spansOwners() && !items.isEmpty()) {
            return List.of(items);
        }
        return items.stream().collect(Collectors.groupingBy(owner)).values();
    }
}
