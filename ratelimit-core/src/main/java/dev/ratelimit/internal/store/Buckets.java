package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.Collection;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** The one port for buckets: every store has this shape, and so has each layer in front of one. Thread-safe. */
public interface Buckets extends AutoCloseable {

    /**
     * Applies one operation to distinct buckets, at most once, and answers in their order. A refused
     * {@link Operation#TAKE} has charged none of them. It never blocks or throws. The answer comes on a thread that must
     * not block either, and behind the layers it comes by the deadline.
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

    /** A number that owners share if their buckets are on one server. Ask a store only once it has answered. */
    default int serverOf(Digest owner) {
        return 0;
    }

    /** The same clock every time, in a store that can keep a call waiting. */
    default WaitClock waitClock() {
        return new WaitClock();
    }

    /** Sets what runs when data may have been lost. It must not block, and gets the charges that put the counts back. */
    default void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {}

    @Override
    default void close() {}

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

    /** What a call does to its buckets. The script receives the ordinal. */
    public enum Operation {
        /** Charges every bucket or none, and starts the ban of each that refuses. */
        TAKE,
        /** Answers as {@link #TAKE} would, and changes nothing. */
        PEEK,
        /** Charges whether or not the tokens are there; negative tokens are a refund. */
        ADJUST,
        /** Forgets the buckets and their bans. */
        RESET
    }
}
