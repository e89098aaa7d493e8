package dev.ratelimit.internal.overload;

import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import org.jspecify.annotations.Nullable;

/**
 * How long requests wait for one of the server's threads. No filter can see that, so empty tasks are sent the same way.
 * The oldest that has yet to run is just behind the request that gets a thread now.
 */
final class ServerQueue {

    private static final int MOST_PROBES = 200;

    private final Queue<Double> sentAt = new ConcurrentLinkedQueue<>();
    private volatile @Nullable Executor executor;

    void watch(@Nullable Executor next) {
        executor = next;
        sentAt.clear();
    }

    void probe(double now) {
        Executor target = executor;
        if (target != null && sentAt.size() < MOST_PROBES) {
            sentAt.add(now);
            try {
                target.execute(() -> sentAt.remove(now));
            } catch (RejectedExecutionException fullOrStopping) {
                sentAt.remove(now);
            }
        }
    }

    double delay(double now) {
        Double oldest = sentAt.peek();
        return oldest == null ? 0 : now - oldest;
    }
}
