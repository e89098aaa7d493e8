package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/**
 * One caller's operation, waiting for a place in a batch.
 *
 * @param slot the Cluster slot of its keys, or {@link #ANY_SLOT}. Only calls of one slot can share a batch
 */
record QueuedCall(
        Operation operation, List<Charge> charges, int slot, long deadline, CompletableFuture<List<Reading>> answer) {

    /** For a server that has no slots. */
    static final int ANY_SLOT = -1;

    private static final int MANY_LOG_ENTRIES = 256;
    private static final int LOG_WEIGHT = 4;
    private static final int KEYS_PER_WEIGHT = 8;
    private static final int LOG_ENTRIES_PER_WEIGHT = 32;

    /** Whether it takes Redis many times longer than an ordinary call: a log has an entry for every token. */
    boolean isHeavy() {
        for (Charge charge : charges) {
            if (charge.spec().algorithm() == Algorithm.SLIDING_LOG && Math.abs(charge.tokens()) >= MANY_LOG_ENTRIES) {
                return true;
            }
        }
        return false;
    }

    /** Roughly Redis's work, in token-bucket charges. */
    long weight() {
        long weight = 0;
        for (Charge charge : charges) {
            boolean log = charge.spec().algorithm() == Algorithm.SLIDING_LOG;
            weight += log ? LOG_WEIGHT + Math.abs(charge.tokens()) / LOG_ENTRIES_PER_WEIGHT : 1;
            weight += charge.spec().formers().count() / KEYS_PER_WEIGHT;
        }
        return weight;
    }
}
