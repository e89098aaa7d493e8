package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.redis.RedissonInternals.Master;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The Redis in use. Its commands go to masters only, and are never sent twice. The client may be a proxy, and a refresh
 * replaces the client behind it.
 */
public final class RedisLink implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(RedisLink.class);
    private static final Pattern EVICTS_ANY_KEY = Pattern.compile("maxmemory_policy:(allkeys-\\w+)");
    private static final int KEYS_PER_SCAN = 500;
    private static final long LOOK_AGAIN_NANOS = TimeUnit.SECONDS.toNanos(1);
    private static final int MOST_WAITING = 10_000;

    private final RedissonClient client;
    private final String description;
    private final @Nullable Runnable shutdown;
    private final Duration commandTimeout;
    private final WaitClock waitClock;
    private final List<Runnable> dataLossListeners = new CopyOnWriteArrayList<>();
    private final AtomicBoolean answered = new AtomicBoolean();
    // Asking a proxy can make it create a client and connect it, which no request should have to sit through.
    private final ExecutorService lookups = Threads.boundedPool("redis-lookup", 1, MOST_WAITING);
    private volatile Current current;
    private volatile long lookedAt = System.nanoTime();

    /**
     * The client that the proxy stands for right now.
     *
     * @param twin a client of our own with the same settings, where the proxy hides the real one entirely
     */
    private record Current(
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

    /** @param shutdown closes a client that the starter made; null for the application's */
    public RedisLink(RedissonClient client, String description, @Nullable Runnable shutdown, Duration commandTimeout) {
        this(client, description, shutdown, commandTimeout, new WaitClock());
    }

    RedisLink(
            RedissonClient client,
            String description,
            @Nullable Runnable shutdown,
            Duration commandTimeout,
            WaitClock waitClock) {
        this.client = client;
        this.waitClock = waitClock;
        this.description = description;
        this.shutdown = shutdown;
        this.commandTimeout = commandTimeout;
        current = find();
    }

    public RedissonClient client() {
        return client;
    }

    /** Those of the current client, so ask anew each time. */
    RedissonInternals internals() {
        return current.internals();
    }

    /** Safe to log. */
    String description() {
        return description;
    }

    /** How long a command waits for its reply. Requests give up sooner, on their own deadline. */
    Duration commandTimeout() {
        return commandTimeout;
    }

    /** Runs while Redis owes a reply to any command of the starter's. */
    WaitClock waitClock() {
        return waitClock;
    }

    /** As {@link RedissonInternals#masterNumber} for the keys with this text in braces, but -1 if none is known. */
    int serverOf(String hashTag) {
        try {
            return internals().masterNumber(RedissonInternals.slotOf(hashTag));
        } catch (RuntimeException noMaster) {
            return -1;
        }
    }

    /** Adds what runs when Redis may have lost data, as whenever the connection to a master ends. It must not block. */
    void onPossibleDataLoss(Runnable action) {
        dataLossListeners.add(action);
    }

    boolean isClosed() {
        return lookups.isShutdown();
    }

    /** Redis may have lost data. */
    void suspectDataLoss() {
        dataLossListeners.forEach(Runnable::run);
    }

    /** Not through the client's pool: after a lost reply there, the application's next command could get this one's. */
    CompletableFuture<?> publish(String channel, String message) {
        return internals().tell("PUBLISH", internals().storedName(channel), message);
    }

    /** Takes the key's {@link RedissonInternals#storedName}. */
    CompletableFuture<?> delete(String storedName) {
        return internals().tell("DEL", storedName);
    }

    /** Sets a key that has a TTL, unless it is there. True for the one caller that did. Blocks. */
    boolean claim(String key, Duration life) {
        return Objects.equals(
                await(() -> internals().tell("SET", internals().storedName(key), "1", "NX", "PX", life.toMillis())),
                "OK");
    }

    /** Waits for a reply as long as the {@link #commandTimeout}. Throws {@code StoreException}. */
    <T> T await(Supplier<? extends CompletionStage<T>> command) {
        return await(commandTimeout, command);
    }

    static <T> T await(Duration timeout, Supplier<? extends CompletionStage<T>> command) {
        try {
            return Threads.await(command.get().toCompletableFuture(), timeout.toNanos());
        } catch (ExecutionException | TimeoutException | RuntimeException e) {
            throw RedisErrors.explain(e);
        }
    }

    /** Gives the {@link RedissonInternals#storedName} of each key that matches a glob, on every master, to a command. Blocks. */
    void forEachKey(String pattern, Function<String, CompletableFuture<?>> command) {
        RedissonInternals redis = internals();
        long nanos = commandTimeout.multipliedBy(2).toNanos();
        try {
            for (Master master : redis.masters()) {
                Object cursor = "0";
                do {
                    List<?> page = (List<?>) Threads.await(
                            master.ask(
                                    "SCAN", cursor, "MATCH", internals().storedName(pattern), "COUNT", KEYS_PER_SCAN),
                            nanos);
                    cursor = page.get(0);
                    // One key to a command, since the keys of a page lie in many slots.
                    CompletableFuture<?>[] replies = ((List<?>) page.get(1))
                            .stream().map(key -> command.apply(key.toString())).toArray(CompletableFuture[]::new);
                    Threads.await(CompletableFuture.allOf(replies), nanos);
                } while (!cursor.equals("0"));
            }
        } catch (ExecutionException | TimeoutException | RuntimeException e) {
            throw RedisErrors.explain(e);
        }
    }

    @Override
    public void close() {
        lookups.shutdown();
        current.close();
        if (shutdown != null) {
            shutdown.run();
        }
    }

    /** To whichever client is current by then. */
    @SuppressWarnings("FutureReturnValueIgnored") // If a look fails, the client that was found last stays in use.
    void send(List<RedissonInternals.Command> commands) {
        if (!answered.get()) {
            commands.forEach(command -> command.reply().thenRun(this::onFirstAnswer));
        }
        if (!(client instanceof Redisson) && !isClosed()) {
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

    private void lookAgain() {
        Current before = current;
        if (!isClosed() && !before.id().equals(client.getId())) {
            current = find();
            before.close();
        }
    }

    private Current find() {
        String id = client.getId();
        RedissonClient twin = RedissonInternals.areReachable(client)
                ? null
                : Redisson.create(new Config(client.getConfig()).setLazyInitialization(true));
        return new Current(
                id,
                new RedissonInternals(twin == null ? client : twin, commandTimeout, waitClock, this::suspectDataLoss),
                twin);
    }

    /** Does what can be done only once Redis is there. */
    @SuppressWarnings("FutureReturnValueIgnored") // A server that refuses INFO gives no warning.
    private void onFirstAnswer() {
        if (answered.getAndSet(true)) {
            return;
        }
        internals().openPipelines();
        AtomicBoolean warned = new AtomicBoolean();
        for (Master master : internals().masters()) {
            master.ask("INFO", "memory").thenAccept(info -> {
                Matcher policy = EVICTS_ANY_KEY.matcher(String.valueOf(info));
                if (policy.find() && !warned.getAndSet(true)) {
                    LOG.warn(
                            "Redis ({}) has maxmemory-policy {}, so when it is full it may evict customers' months "
                                    + "and the live changes. Use noeviction or a volatile-* policy.",
                            description,
                            policy.group(1));
                }
            });
        }
    }
}
