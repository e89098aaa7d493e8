package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import java.math.BigDecimal;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The layers in front of a shared store. A call goes down through {@link RememberedRefusals}, write-behind,
 * {@link SplitByOwner}, {@link Fallback} and the store, which has its deadline and circuit breaker around it.
 */
public final class SharedBuckets implements Buckets {

    private final RememberedRefusals top;
    private final Arrears arrears;
    private final @Nullable WriteBehind behind;

    /**
     * @param local this instance's own buckets, for when the store is away
     * @param fallbackShare the part of each limit that those allow
     * @param retries runs a task after a moment, in which the store may have come back
     * @param writeBehind puts that layer over those below it, or gives null to do without
     */
    public SharedBuckets(
            Buckets store,
            MemoryStore local,
            Supplier<BigDecimal> fallbackShare,
            long mostRemembered,
            Notices notices,
            LongSupplier nanoTime,
            Executor retries,
            Function<Buckets, @Nullable WriteBehind> writeBehind) {
        Fallback fallback = new Fallback(store, local, fallbackShare, notices, mostRemembered, retries);
        arrears = fallback.arrears();
        Buckets split = new SplitByOwner(fallback, store::spansOwners);
        behind = writeBehind.apply(split);
        top = new RememberedRefusals(behind == null ? split : behind, mostRemembered, nanoTime);
    }

    /** Tells a store that may have lost data of these charges, in the background. */
    public void repeat(Supplier<Iterator<Charge>> charges) {
        arrears.repeat(charges);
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
        return behind == null ? 0 : behind.admittedLocally();
    }

    @Override
    public void close() {
        if (behind != null) {
            behind.close();
        }
        arrears.close();
    }
}
