package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import java.math.BigDecimal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.IntSupplier;
import java.util.function.LongFunction;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * The layers in front of a shared store. A call goes down through {@link RememberedRefusals}, {@link WriteBehind},
 * {@link SplitByOwner} and {@link Fallback} to the store, which has its deadline and circuit breaker around it. Closing
 * goes the same way, so that each layer can still send what it holds.
 */
public final class SharedBuckets implements Buckets {

    private static final long RETRY_MILLIS = 100;

    private final RememberedRefusals top;
    private final WriteBehind behind;

    /**
     * Stacks the layers.
     *
     * @param local this instance's own buckets, for when the store is away
     * @param fallbackShare the part of each limit that those allow
     * @param after gives what runs a task after so many milliseconds
     * @param instances the size of the fleet, or zero while that is not known, and then a tolerance is not used
     */
    public SharedBuckets(
            Buckets store,
            MemoryStore local,
            Supplier<BigDecimal> fallbackShare,
            long mostRemembered,
            Notices notices,
            LongSupplier nanoTime,
            LongFunction<Executor> after,
            IntSupplier instances) {
        Fallback fallback =
                new Fallback(store, local, fallbackShare, notices, mostRemembered, after.apply(RETRY_MILLIS));

        Executor nextTick = after.apply(WriteBehind.TICK_MILLIS);
        behind = new WriteBehind(
                new SplitByOwner(fallback), instances, mostRemembered, nextTick, nanoTime, local.clock());
        top = new RememberedRefusals(behind, mostRemembered, nanoTime);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        return top.apply(operation, charges, deadline);
    }

    @Override
    public void clear() {
        top.clear();
    }

    /** How many refusals did not need the store. */
    public long repeatedRefusals() {
        return top.repeated();
    }

    /** How many admissions did not need the store. */
    public long admittedLocally() {
        return behind.admittedLocally();
    }

    /** How many buckets this instance keeps an estimate of. */
    int estimates() {
        return behind.size();
    }

    @Override
    public void close() {
        top.close();
    }
}
