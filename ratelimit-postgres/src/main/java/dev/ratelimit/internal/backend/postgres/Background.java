package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Threads;
import java.time.Duration;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;

/** The connection for everything but checks, which must not queue behind it. Thread-safe. */
final class Background implements AutoCloseable {

    private static final int MOST_WAITING = 100;

    private final Session session;
    private final long patienceNanos;
    // A thread of its own, so that a caller can leave while it is still connecting.
    private final ExecutorService thread = Threads.boundedPool("postgres-background", 1, MOST_WAITING);

    Background(PostgresTarget target) {
        session = new Session(target, Duration.ZERO, () -> {});
        patienceNanos = target.patience().toNanos();
    }

    /** Blocks, and throws {@link StoreException}. The work may run twice, but commits once. */
    <T> T call(Function<Transaction, T> work) {
        Future<T> answer;
        try {
            answer = thread.submit(() -> session.run(work));
        } catch (RejectedExecutionException e) {
            throw thread.isShutdown() ? StoreException.closed() : StoreException.queueFull();
        }
        Threads.completesWhileRunning(answer, patienceNanos, () -> false);
        try {
            return Threads.await(answer, 0);
        } catch (ExecutionException e) {
            throw StoreException.of(e);
        } catch (TimeoutException e) {
            answer.cancel(false);
            throw StoreException.timeout();
        }
    }

    @Override
    public void close() {
        session.close();
        thread.shutdown();
    }
}
