package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.support.Poller;
import java.time.Clock;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.redisson.client.codec.StringCodec;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Goes through the keys in Redis. Customers' months and the lookup's answers have no TTL, since {@code volatile-*} policies
 * evict exactly the keys that have one. So once a day, one instance deletes those whose time is over.
 */
final class Tidier implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(Tidier.class);
    private static final long FIRST_TRY_MINUTES = 10;
    private static final long BETWEEN_TRIES_MINUTES = 60;

    private final RedisLink redis;
    private final StoreKeys keys;
    private final @Nullable Clock clock;
    private final LuaScript script;
    private final Poller poller = new Poller("sweep", woken -> poll());
    private final AtomicBoolean started = new AtomicBoolean();
    private boolean due;

    Tidier(RedisLink redis, StoreKeys keys, @Nullable Clock clock) {
        this.redis = redis;
        this.keys = keys;
        this.clock = clock;
        script = LuaScript.pipelined(redis, StringCodec.INSTANCE, "clock.lua", "month.lua", "tidy.lua");
    }

    /** Until this is called, the application's Redis is never scanned. */
    void sweepDaily() {
        if (!started.get() && !started.getAndSet(true)) {
            poller.start();
        }
    }

    /** Empties every bucket. Blocks. */
    void resetAll() {
        redis.forEachKey(keys.pattern(), key -> mayLast(key) ? tidy(key, "reset") : redis.delete(key));
    }

    void sweepUnlessDone() {
        try {
            if (redis.claim(keys.prefix() + ":swept", Duration.ofDays(1))) {
                redis.forEachKey(
                        keys.pattern(),
                        key -> mayLast(key) ? tidy(key, "sweep") : CompletableFuture.completedFuture(null));
            }
        } catch (StoreException e) {
            LOG.debug("Ended months are left to the next sweep: {}", e.reason());
        }
    }

    @Override
    public void close() {
        poller.close();
    }

    private long poll() {
        if (!due) {
            due = true;
            return TimeUnit.MINUTES.toMillis(FIRST_TRY_MINUTES);
        }
        sweepUnlessDone();
        return TimeUnit.MINUTES.toMillis(BETWEEN_TRIES_MINUTES);
    }

    private static boolean mayLast(String key) {
        return key.contains(":month") || key.contains(StoreKeys.ANSWER);
    }

    private CompletableFuture<?> tidy(String key, String how) {
        return script.runOnStored(key, how, clock == null ? "" : Long.toString(clock.millis()));
    }
}
