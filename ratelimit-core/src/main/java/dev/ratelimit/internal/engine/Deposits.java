package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Waiter;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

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
     * Completes when this call need not be refused for the others' deposits, or has waited long enough. The bucket still
     * decides. Run the result once, when the deposit has been refunded or kept.
     */
    CompletableFuture<Runnable> enter(
            RuleCharge charge, Supplier<CompletableFuture<Long>> callsThatFit, Waiter waiter) {
        return enter(
                new Bucket(charge.rule().id(), charge.key().digest()),
                callsThatFit,
                waiter,
                System.nanoTime() + PATIENCE_NANOS);
    }

    private CompletableFuture<Runnable> enter(
            Bucket bucket, Supplier<CompletableFuture<Long>> callsThatFit, Waiter waiter, long giveUpAt) {
        CompletableFuture<Runnable> entered = CompletableFuture.completedFuture(() -> leave(bucket));
        if (held.putIfAbsent(bucket, new Held(1, new CompletableFuture<>())) == null) {
            return entered;
        }
        long left = giveUpAt - System.nanoTime();
        return (left > 0 ? callsThatFit.get() : CompletableFuture.completedFuture(Long.MAX_VALUE)).thenCompose(room -> {
            Held others = held.get(bucket);
            for (; others != null && others.calls() < room; others = held.get(bucket)) {
                if (held.replace(bucket, others, new Held(others.calls() + 1, others.fewer()))) {
                    return entered;
                }
            }
            CompletableFuture<Void> fewer = others == null
                    ? Waiter.DONE
                    : others.fewer().copy().completeOnTimeout(null, left, TimeUnit.NANOSECONDS);
            return waiter.resume(fewer).thenCompose(changed -> enter(bucket, callsThatFit, waiter, giveUpAt));
        });
    }

    private void leave(Bucket bucket) {
        held.computeIfPresent(bucket, (same, now) -> {
            now.fewer().complete(null);
            return now.calls() == 1 ? null : new Held(now.calls() - 1, new CompletableFuture<>());
        });
    }
}
