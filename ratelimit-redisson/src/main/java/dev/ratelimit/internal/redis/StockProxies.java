package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.store.proxy.ProxyBackend;
import io.github.bucket4j.TimeMeter;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import java.time.Duration;

/** Bucket4j's own proxies for Redisson, on the starter's connections. */
public final class StockProxies implements ProxyBackend {

    private final RedisLink redis;
    private final ProxyManager<String> manager;

    public StockProxies(RedisLink redis, TimeMeter clock) {
        this.redis = redis;
        manager = redis.stockProxies()
                .backwardCompatibleWith(Bucket4jBuckets.FORMAT)
                .clientClock(clock)
                .requestTimeout(redis.commandTimeout().plus(StoreDeadline.LONGEST_STALL))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(1)))
                .build();
    }

    @Override
    public ProxyManager<String> manager() {
        return manager;
    }

    @Override
    public String storedName(String key) {
        return redis.storedName(key);
    }

    @Override
    public void deleteAll(String pattern) {
        redis.deleteAll(pattern);
    }

    @Override
    public StoreException explain(Throwable failure) {
        return RedisErrors.explain(failure);
    }

    @Override
    public WaitClock waitClock() {
        return redis.waitClock();
    }

    @Override
    public int serverOf(Digest owner) {
        return redis.serverOf(owner.toString());
    }
}
