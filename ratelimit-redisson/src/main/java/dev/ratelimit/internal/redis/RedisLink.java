package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.redis.RedissonInternals.Master;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import io.github.bucket4j.redis.redisson.Bucket4jRedisson;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.redisson.api.RedissonClient;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Redis in use. Its commands go to masters only, and are never sent twice. */
public final class RedisLink implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(RedisLink.class);
    private static final Pattern EVICTS_ANY_KEY = Pattern.compile("maxmemory_policy:(allkeys-\\w+)");
    private static final int KEYS_PER_SCAN = 500;

    private final RedissonClient client;
    private final String description;
    private final @Nullable Runnable shutdown;
    private final Duration commandTimeout;
    private final WaitClock waitClock;
    private final CurrentClient current;
    private volatile boolean closed;
    private final List<Runnable> dataLossListeners = new CopyOnWriteArrayList<>();
    private final AtomicBoolean answered = new AtomicBoolean();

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
        current = new CurrentClient(client, commandTimeout, waitClock, this::suspectDataLoss);
    }

    public RedissonClient client() {
        return client;
    }

    /** Safe to log. */
    public String description() {
        return description;
    }

    /** How long a command waits for its reply. Requests give up sooner, on their own deadline. */
    public Duration commandTimeout() {
        return commandTimeout;
    }

    /** Runs while Redis owes a reply to any command of the starter's. */
    public WaitClock waitClock() {
        return waitClock;
    }

    /** As {@link #masterOf} for the keys with this text in braces, but -1 if none is known. */
    public int serverOf(String hashTag) {
        try {
            return masterOf(slotOf(hashTag));
        } catch (RuntimeException noMaster) {
            return -1;
        }
    }

    /** False does not rule it out: some services hide a Cluster behind one address. */
    public boolean isKnownToBeACluster() {
        return current.internals().isCluster();
    }

    /** A number that the slots of one master have in common, on every instance. Throws if none is known. */
    public int masterOf(int slot) {
        return current.internals().masterNumber(slot);
    }

    /** The Cluster slot of the keys that have this text in braces. */
    public static int slotOf(String hashTag) {
        return RedissonInternals.slotOf(hashTag);
    }

    /** Adds what runs when Redis may have lost data, as whenever the connection to a master ends. It must not block. */
    public void onPossibleDataLoss(Runnable action) {
        dataLossListeners.add(action);
    }

    public boolean isClosed() {
        return closed;
    }

    /** Redis may have lost data. */
    public void suspectDataLoss() {
        dataLossListeners.forEach(Runnable::run);
    }

    /** A pipelined call got another call's reply, as would every later one on that connection. */
    public void closePipelines() {
        current.internals().closePipelines();
    }

    /** Bucket4j's proxies for this Redis. They expect each key as its {@link #storedName}. */
    public Bucket4jRedisson.RedissonBasedProxyManagerBuilder<String> stockProxies() {
        return current.internals().stockProxies(current);
    }

    /** What the client's name mapper makes of a key. */
    public String storedName(String key) {
        return current.internals().storedName(key);
    }

    /** Not through the client's pool: after a lost reply there, the application's next command could get this one's. */
    public CompletableFuture<?> publish(String channel, String message) {
        return current.internals().tell("PUBLISH", storedName(channel), message);
    }

    /** Deletes the keys that match a glob, on every master. Blocks. */
    public void deleteAll(String pattern) {
        forEachKey(pattern, this::delete);
    }

    /** Takes the key's {@link #storedName}. */
    public CompletableFuture<?> delete(String storedName) {
        return current.internals().tell("DEL", storedName);
    }

    /** Sets a key that has a TTL, unless it is there. True for the one caller that did. Blocks. */
    public boolean claim(String key, Duration life) {
        return Objects.equals(
                await(() -> current.internals().tell("SET", storedName(key), "1", "NX", "PX", life.toMillis())), "OK");
    }

    /** Waits for a reply as long as the {@link #commandTimeout}. Throws {@code StoreException}. */
    public <T> T await(Supplier<? extends CompletionStage<T>> command) {
        return await(commandTimeout, command);
    }

    public static <T> T await(Duration timeout, Supplier<? extends CompletionStage<T>> command) {
        try {
            return Threads.await(command.get().toCompletableFuture(), timeout.toNanos());
        } catch (ExecutionException | TimeoutException | RuntimeException e) {
            throw RedisErrors.explain(e);
        }
    }

    /** Gives the {@link #storedName} of each key that matches a glob, on every master, to a command. Blocks. */
    public void forEachKey(String pattern, Function<String, CompletableFuture<?>> command) {
        RedissonInternals redis = current.internals();
        long nanos = commandTimeout.multipliedBy(2).toNanos();
        try {
            for (Master master : redis.masters()) {
                Object cursor = "0";
                do {
                    List<?> page = (List<?>) Threads.await(
                            master.ask("SCAN", cursor, "MATCH", storedName(pattern), "COUNT", KEYS_PER_SCAN), nanos);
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
        closed = true;
        current.close();
        if (shutdown != null) {
            shutdown.run();
        }
    }

    int slotOfStored(String storedName) {
        return current.internals().slotOfStored(storedName);
    }

    void send(List<RedissonInternals.Command> commands) {
        current.send(commands);
    }

    /** Does what can be done only once Redis is there. */
    void answered() {
        if (!answered.get() && !answered.getAndSet(true)) {
            current.internals().openPipelines();
            warnOfEviction();
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A server that refuses INFO gives no warning.
    private void warnOfEviction() {
        AtomicBoolean warned = new AtomicBoolean();
        for (Master master : current.internals().masters()) {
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
