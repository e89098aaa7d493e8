package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.proxy.ProxyStore;
import io.github.bucket4j.TimeMeter;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import java.time.Duration;

/** Bucket4j's own proxies for Redisson, on the starter's connections. */
final class StockProxies extends ProxyStore {

    private final RedisLink redis;
    private final StoreKeys keys;

    StockProxies(RedisLink redis, TimeMeter clock, StoreKeys keys) {
        super(
                redis.internals()
                        .stockProxies(redis::send)
                        .backwardCompatibleWith(Bucket4jBuckets.FORMAT)
                        .clientClock(clock)
                        .requestTimeout(redis.commandTimeout().plus(StoreDeadline.LONGEST_STALL))
                        .expirationAfterWrite(ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(
                                Duration.ofSeconds(1)))
                        .build(),
                keys,
                redis.waitClock());
        this.redis = redis;
        this.keys = keys;
    }

    @Override
    public void clear() {
        redis.forEachKey(keys.pattern(), redis::delete);
    }

    @Override
    public int serverOf(Digest owner) {
        return redis.serverOf(owner.toString());
    }

    @Override
    protected String storedName(String key) {
        return redis.internals().storedName(key);
    }

    @Override
    protected StoreException explain(Throwable failure) {
        return RedisErrors.explain(failure);
    }
}
