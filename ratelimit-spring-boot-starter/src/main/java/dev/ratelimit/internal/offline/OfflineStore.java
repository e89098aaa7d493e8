package dev.ratelimit.internal.offline;

import dev.ratelimit.internal.store.BackgroundStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.memory.MemoryStore;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Memory in the place of a shared store, which fails every call while {@code down} is true. */
public record OfflineStore(MemoryStore memory, BooleanSupplier down) implements Buckets, BackgroundStore {

    @Override
    public List<Reading> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (down.getAsBoolean()) {
            throw new StoreException(StoreException.Kind.ERROR, "the store is down");
        }
        // Permits are renewed on the real clock, by another thread. Memory keeps them anyway, and a renewal that
        // crossed a release would make the result depend on timing.
        boolean renewal = operation == Operation.ADJUST
                && charges.stream().allMatch(charge -> charge.permit() != 0 && charge.tokens() > 0);
        return memory.run(renewal ? Operation.PEEK : operation, charges);
    }

    @Override
    public void clear() {
        memory.clear();
    }

    @Override
    public CompletableFuture<List<Reading>> adjustLater(List<Charge> charges) {
        return CompletableFuture.supplyAsync(
                () -> apply(Operation.ADJUST, charges, new StoreDeadline()), Runnable::run);
    }

    @Override
    public boolean spansOwners() {
        return true;
    }
}
