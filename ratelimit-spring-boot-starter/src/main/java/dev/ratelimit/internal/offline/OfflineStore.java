package dev.ratelimit.internal.offline;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.memory.MemoryStore;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Memory in the place of a shared store, which fails every call while {@code down} is true. */
public record OfflineStore(MemoryStore memory, BooleanSupplier down) implements Buckets {

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (down.getAsBoolean()) {
            return CompletableFuture.failedFuture(new StoreException(StoreException.Kind.ERROR, "the store is down"));
        }
        // Permits are renewed on the real clock, by another thread. Memory keeps them anyway, and a renewal that
        // crossed a release would make the result depend on timing.
        boolean renewal = operation == Operation.ADJUST
                && charges.stream().allMatch(charge -> charge.permit() != 0 && charge.tokens() > 0);
        return memory.apply(renewal ? Operation.PEEK : operation, charges, deadline);
    }

    @Override
    public void clear() {
        memory.clear();
    }
}
