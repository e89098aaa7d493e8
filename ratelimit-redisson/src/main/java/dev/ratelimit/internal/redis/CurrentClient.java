package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** The client that a bean stands for right now. The bean may be a proxy, and a refresh replaces the client behind it. */
final class CurrentClient implements RedissonInternals.Sender {

    private static final long LOOK_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int MOST_WAITING = 10_000;

    private final RedissonClient bean;
    private final Duration commandTimeout;
    private final WaitClock clock;
    private final Runnable onLostPipeline;
    // Asking a proxy can make it create a client and connect it, which no request should have to sit through.
    private final ExecutorService lookups = Threads.boundedPool("redis-lookup", 1, MOST_WAITING);
    private volatile Found found;
    private volatile long lookedAt = System.nanoTime();

    /** @param twin a client of our own with the same settings, where the proxy hides the real one entirely */
    private record Found(
            String id,
            RedissonInternals internals,
            @Nullable RedissonClient twin) {
        void close() {
            internals.close();
            if (twin != null) {
                twin.shutdown(0, 2, TimeUnit.SECONDS);
            }
        }
    }

    CurrentClient(RedissonClient bean, Duration commandTimeout, WaitClock clock, Runnable onLostPipeline) {
        this.clock = clock;
        this.onLostPipeline = onLostPipeline;
        this.bean = bean;
        this.commandTimeout = commandTimeout;
        found = find();
    }

    RedissonInternals internals() {
        return found.internals();
    }

    @Override
    @SuppressWarnings("FutureReturnValueIgnored") // If a look fails, the client that was found last stays in use.
    public void send(List<RedissonInternals.Command> commands) {
        if (!(bean instanceof Redisson) && !lookups.isShutdown()) {
            if (internals().isShutDown()) {
                Waiter.DONE
                        .thenRunAsync(this::lookAgain, lookups)
                        .whenComplete((done, failure) -> internals().send(commands));
                return;
            } else if (System.nanoTime() - lookedAt > LOOK_AGAIN_NANOS) {
                lookedAt = System.nanoTime();
                CompletableFuture.runAsync(this::lookAgain, lookups);
            }
        }
        internals().send(commands);
    }

    void close() {
        lookups.shutdown();
        found.close();
    }

    private void lookAgain() {
        Found before = found;
        if (!lookups.isShutdown() && !before.id().equals(bean.getId())) {
            found = find();
            before.close();
        }
    }

    private Found find() {
        String id = bean.getId();
        RedissonClient twin = RedissonInternals.areReachable(bean)
                ? null
                : Redisson.create(new Config(bean.getConfig()).setLazyInitialization(true));
        return new Found(
                id, new RedissonInternals(twin == null ? bean : twin, commandTimeout, clock, onLostPipeline), twin);
    }
}
