package dev.ratelimit.internal.support;

import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/**
 * How an adapter waits. The pipeline never does: whenever it needs an answer or a turn, it hands the wait to its call's
 * waiter, and goes on from the future that it gets back. So it runs on threads that the adapter has chosen.
 */
public interface Waiter {
    /** For a step that had nothing to wait for. */
    CompletableFuture<Void> DONE = CompletableFuture.completedFuture(null);

    /** Holds the calling thread, so every future of the pipeline is complete when it is returned. */
    Waiter BLOCKING = blocking(() -> false);

    /** A future with the same result, which completes on a thread that may run the application's code. */
    <T> CompletableFuture<T> resume(CompletableFuture<T> pending);

    /**
     * Waits for a call's turn, or until {@code cutShort} completes. Says whether the caller is still there.
     *
     * @param leave gives up the call's place
     */
    CompletableFuture<Boolean> sleep(long millis, CompletableFuture<?> cutShort, Runnable leave);

    /**
     * Sends a call that the store has queued. An event loop first takes up its other ready requests, so that their calls share the
     * round trip.
     */
    default void send(Runnable sending) {
        sending.run();
    }

    /** Whether a step may as well block where it is, since this would. */
    default boolean blocks() {
        return true;
    }

    /** Waits even if interrupted, since going on early would be a way past the limit. Throws what the future failed with. */
    static <T> T join(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** As {@link #BLOCKING}. A call that waits for its turn asks now and then whether its caller has left. */
    static Waiter blocking(BooleanSupplier callerHasLeft) {
        return new Waiter() {
            private static final long LOOK_EVERY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

            @Override
            public <T> CompletableFuture<T> resume(CompletableFuture<T> pending) {
                try {
                    pending.join();
                } catch (CompletionException | CancellationException failed) {
                    // The step that follows hears of it.
                }
                return pending;
            }

            @Override
            public CompletableFuture<Boolean> sleep(long millis, CompletableFuture<?> cutShort, Runnable leave) {
                long turn = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(millis);
                boolean there = true;
                try {
                    while (there
                            && turn - System.nanoTime() > 0
                            && !Threads.completes(cutShort, Math.min(turn - System.nanoTime(), LOOK_EVERY_NANOS))) {
                        there = !callerHasLeft.getAsBoolean();
                    }
                } finally {
                    leave.run();
                }
                return CompletableFuture.completedFuture(there);
            }
        };
    }

    /** Holds no thread while it waits, and goes on on the executor. */
    static Waiter resumingOn(Executor executor, CompletableFuture<?> callerLeaves) {
        return new Waiter() {
            @Override
            public <T> CompletableFuture<T> resume(CompletableFuture<T> pending) {
                return pending.isDone() ? pending : pending.whenCompleteAsync((result, failure) -> {}, executor);
            }

            @Override
            public CompletableFuture<Boolean> sleep(long millis, CompletableFuture<?> cutShort, Runnable leave) {
                // The time is a source of its own: only then does anyOf take its entry off cutShort, which is
                // long-lived.
                CompletableFuture<Boolean> turn =
                        new CompletableFuture<Boolean>().completeOnTimeout(true, millis, TimeUnit.MILLISECONDS);
                return resume(
                        CompletableFuture.anyOf(cutShort, callerLeaves, turn).thenApply(over -> {
                            turn.complete(false);
                            leave.run();
                            return !callerLeaves.isDone();
                        }));
            }

            @Override
            public boolean blocks() {
                return false;
            }
        };
    }
}
