package dev.ratelimit.internal.store;

import dev.ratelimit.internal.store.memory.MemoryStore;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** A shared store in memory, which a test can take away, for everyone or for one owner, or turn into a Cluster. */
public final class FlakyStore implements Buckets, BackgroundStore {

    public final MemoryStore memory;
    public final List<Operation> asked = new ArrayList<>();
    public Predicate<Charge> fails = charge -> false;
    public boolean overloaded;
    public boolean cluster;

    public FlakyStore(Clock clock) {
        memory = new MemoryStore(10_000, clock);
    }

    @Override
    public List<Reading> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        asked.add(operation);
        boolean crossSlot =
                cluster && charges.stream().map(Charge::owner).distinct().count() > 1;
        if (crossSlot || charges.stream().anyMatch(fails)) {
            throw new StoreException(StoreException.Kind.ERROR, "gone", overloaded);
        }
        return memory.run(operation, charges);
    }

    @Override
    public void clear() {
        memory.clear();
    }

    public long left(Charge charge) {
        return memory.run(Operation.PEEK, List.of(charge)).get(0).remaining();
    }

    @Override
    public CompletableFuture<List<Reading>> adjustLater(List<Charge> charges) {
        return CompletableFuture.supplyAsync(
                () -> apply(Operation.ADJUST, charges, new StoreDeadline()), Runnable::run);
    }

    @Override
    public boolean spansOwners() {
        return !cluster;
    }
}
