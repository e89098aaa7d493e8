package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Steps;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/**
 * For a store that cannot hold two owners' buckets in one call, such as a Redis Cluster. It asks owner by owner, in {@link Steps}.
 */
final class SplitByOwner implements Buckets {
    private final Buckets next;
    private final BooleanSupplier spansOwners;

    SplitByOwner(Buckets next, BooleanSupplier spansOwners) {
        this.next = next;
        this.spansOwners = spansOwners;
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (haveOneOwner(charges)) {
            return next.apply(operation, charges, deadline);
        } else if (!spansOwners()) {
            return steps(charges, deadline).run(operation);
        }
        return next.apply(operation, charges, deadline).thenCompose(readings -> {
            // A Cluster behind one address shows what it is only by turning such a call away.
            if (spansOwners() || readings.stream().noneMatch(Reading::degraded)) {
                return CompletableFuture.completedFuture(readings);
            }
            Steps turnedAway = steps(charges, deadline);
            turnedAway.note(charges, readings, operation);
            return turnedAway
                    .refund()
                    .thenCompose(refunded -> steps(charges, deadline).run(operation));
        });
    }

    @Override
    public void clear() {
        next.clear();
    }

    @Override
    public boolean spansOwners() {
        return spansOwners.getAsBoolean();
    }

    private static boolean haveOneOwner(List<Charge> charges) {
        for (Charge charge : charges) {
            if (!charge.owner().equals(charges.get(0).owner())) {
                return false;
            }
        }
        return true;
    }

    private Steps steps(List<Charge> charges, StoreDeadline deadline) {
        return new Steps(charges, Charge::owner, (operation, some) -> next.apply(operation, some, deadline));
    }
}
