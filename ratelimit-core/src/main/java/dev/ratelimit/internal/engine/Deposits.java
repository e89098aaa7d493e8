package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Threads;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * This instance's calls that hold tokens only until their caller's plan is known. Those tokens usually come back within
 * a password check, so a call that needs them waits. Otherwise a customer's parallel calls would be refused by the
 * small limit that is meant for logins.
 */
final class Deposits {

    private static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(3);

    private final Map<Bucket, Held> held = new ConcurrentHashMap<>();

    private record Bucket(String rule, Digest key) {}

    /** {@code fewer} completes when the next of the calls has settled. */
    private record Held(int calls, CompletableFuture<Void> fewer) {}

    /**
     * Returns when this call need not be refused for the others' deposits, or has waited long enough. The bucket still
     * decides. Run the result once, when the deposit has been refunded or kept.
     */
    Runnable enter(RuleCharge charge, LongSupplier callsThatFit) {
        Bucket bucket = new Bucket(charge.rule().id(), charge.key().digest());
        long giveUpAt = System.nanoTime() + PATIENCE_NANOS;
        while (held.putIfAbsent(bucket, new Held(1, new CompletableFuture<>())) != null) {
            long room = giveUpAt - System.nanoTime() > 0 ? callsThatFit.getAsLong() : Long.MAX_VALUE;
            Held others = held.get(bucket);
            for (; others != null && others.calls() < room; others = held.get(bucket)) {
                if (held.replace(bucket, others, new Held(others.calls() + 1, others.fewer()))) {
                    return () -> leave(bucket);
                }
            }
            if (others != null) {
                Threads.completes(others.fewer(), giveUpAt - System.nanoTime());
            }
        }
        return () -> leave(bucket);
    }

    private void leave(Bucket bucket) {
        held.computeIfPresent(bucket, (same, now) -> {
            now.fewer().complete(null);
            return now.calls() == 1 ? null : new Held(now.calls() - 1, new CompletableFuture<>());
        });
    }
}
