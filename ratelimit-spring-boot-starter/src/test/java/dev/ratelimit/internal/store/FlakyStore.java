package dev.ratelimit.internal.store;

import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.memory.MemoryStore;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/** A shared store in memory, which a test can take away, for everyone or for one owner, or turn into a Cluster. */
public final class FlakyStore implements Buckets {

    public final MemoryStore memory;
    public final List<Operation> asked = new ArrayList<>();
    public Predicate<Charge> fails = charge -> false;
    public boolean overloaded;
    public boolean cluster;

    public FlakyStore(Clock clock) {
        memory = new MemoryStore(10_000, clock);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        asked.add(operation);
        boolean crossSlot =
                cluster && charges.stream().map(Charge::owner).distinct().count() > 1;
        if (crossSlot || charges.stream().anyMatch(fails)) {
            return CompletableFuture.failedFuture(new StoreException(StoreException.Kind.ERROR, "gone", overloaded));
        }
        return memory.apply(operation, charges, deadline);
    }

    @Override
    public void clear() {
        memory.clear();
    }

    public long left(Charge charge) {
        return memory.run(Operation.PEEK, List.of(charge)).get(0).remaining();
    }

    @Override
    public boolean spansOwners() {
        return !cluster;
    }
}
