package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Steps;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * For a store that cannot hold two owners' buckets in one call, such as a Redis Cluster. It asks owner by owner, in {@link Steps}.
 */
final class SplitByOwner extends Layer {

    SplitByOwner(Buckets next) {
        super(next);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (charges.size() < 2
                || !any(charges, charge -> !charge.owner().equals(charges.get(0).owner()))) {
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

    private Steps steps(List<Charge> charges, StoreDeadline deadline) {
        return new Steps(charges, Charge::owner, (operation, some) -> next.apply(operation, some, deadline));
    }
}
