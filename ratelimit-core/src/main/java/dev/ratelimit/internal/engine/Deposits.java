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
        CompletableFuture<Boolean> entered;
        // A loop, because under a waiter that blocks, each try would otherwise deepen the stack.
        do {
            entered = enterOrWait(bucket, callsThatFit, waiter, giveUpAt - System.nanoTime());
        } while (entered.isDone() && !Waiter.join(entered));
        return entered.thenCompose(in -> in
                ? CompletableFuture.completedFuture(() -> leave(bucket))
                : enter(bucket, callsThatFit, waiter, giveUpAt));
    }

    /** Gives false when it is worth trying again. */
    private CompletableFuture<Boolean> enterOrWait(
            Bucket bucket, Supplier<CompletableFuture<Long>> callsThatFit, Waiter waiter, long left) {
        if (held.putIfAbsent(bucket, new Held(1, new CompletableFuture<>())) == null) {
            return CompletableFuture.completedFuture(true);
        }
        return (left > 0 ? callsThatFit.get() : CompletableFuture.completedFuture(Long.MAX_VALUE)).thenCompose(room -> {
            Held others = held.get(bucket);
            for (; others != null && others.calls() < room; others = held.get(bucket)) {
                if (held.replace(bucket, others, new Held(others.calls() + 1, others.fewer()))) {
                    return CompletableFuture.completedFuture(true);
                }
            }
            CompletableFuture<Void> fewer = others == null
                    ? Waiter.DONE
                    : others.fewer().copy().completeOnTimeout(null, left, TimeUnit.NANOSECONDS);
            return waiter.resume(fewer).thenApply(changed -> false);
        });
    }

    private void leave(Bucket bucket) {
        for (Held before = held.get(bucket); before != null; before = held.get(bucket)) {
            if (before.calls() == 1
                    ? held.remove(bucket, before)
                    : held.replace(bucket, before, new Held(before.calls() - 1, new CompletableFuture<>()))) {
                // Only now, or those who wake would still find the old count.
                before.fewer().complete(null);
                return;
            }
        }
    }
}
