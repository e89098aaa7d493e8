package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** A shared store, for charges that no request waits for. Thread-safe. */
public interface BackgroundStore {

    /** Applies {@link Operation#ADJUST} at most once, without blocking. A failure is a {@link StoreException}. */
    CompletableFuture<List<Reading>> adjustLater(List<Charge> charges);

    /** Whether one call may hold the buckets of different owners. */
    boolean spansOwners();

    /** Groups items so that each group can go in one call. */
    default <T> Collection<List<T>> inCalls(List<T> items, Function<T, Digest> owner) {
        if (spansOwners() && !items.isEmpty()) {
            return List.of(items);
        }
        return items.stream().collect(Collectors.groupingBy(owner)).values();
    }
}
