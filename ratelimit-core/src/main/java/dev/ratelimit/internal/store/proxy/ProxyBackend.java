package dev.ratelimit.internal.store.proxy;

import dev.ratelimit.internal.redis.RedisErrors;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import io.github.bucket4j.TimeMeter;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A proxy manager, and what Bucket4j leaves to each backend.
 *
 * @param keyMapper what the backend's own client would do to a key
 * @param deleter deletes the keys that match a glob
 * @param redis null for the application's own manager
 */
public record ProxyBackend(
        ProxyManager<String> manager,
        UnaryOperator<String> keyMapper,
        Consumer<String> deleter,
        Function<Throwable, StoreException> explainer,
        @Nullable RedisLink redis) {

    /** The application's own, whose expiry and timeouts are its to set. */
    public static ProxyBackend of(ProxyManager<String> manager) {
        Consumer<String> cannotList = pattern -> {
            throw new IllegalStateException("A ProxyManager cannot list its buckets. Reset clients one by one.");
        };
        return new ProxyBackend(manager, UnaryOperator.identity(), cannotList, StoreException::of, null);
    }

    public static ProxyBackend on(RedisLink redis, TimeMeter clock) {
        ProxyManager<String> manager = redis.stockProxies()
                .backwardCompatibleWith(Bucket4jBuckets.FORMAT)
                .clientClock(clock)
                .requestTimeout(redis.patience().plus(StoreDeadline.LONGEST_STALL))
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(1)))
                .build();
        return new ProxyBackend(manager, redis::storedName, redis::deleteAll, RedisErrors::explain, redis);
    }
}
