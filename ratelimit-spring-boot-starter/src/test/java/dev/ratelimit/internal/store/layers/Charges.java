package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import java.util.List;

/** Charges of one token on buckets that refill daily. */
final class Charges {

    private Charges() {}

    static Charge of(String owner, long capacity) {
        return of(owner, capacity, OnStoreFailure.LOCAL, 0);
    }

    static Charge of(String owner, long capacity, OnStoreFailure mode, long banMillis) {
        Limit limit = new Limit(capacity, 86_400_000, capacity);
        return new Charge(
                Key.of(KeyValue.id(owner)).digest(),
                new BucketSpec(owner, null, Algorithm.TOKEN_BUCKET, limit, 0, banMillis, mode),
                1);
    }

    static List<Reading> apply(Buckets layer, Operation operation, Charge... charges) {
        return layer.await(operation, List.of(charges));
    }

    static List<Status> take(Buckets layer, Charge... charges) {
        return apply(layer, Operation.TAKE, charges).stream()
                .map(Reading::status)
                .toList();
    }
}
