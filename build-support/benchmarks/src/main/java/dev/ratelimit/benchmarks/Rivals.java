package dev.ratelimit.benchmarks;

import dev.ratelimit.testing.RedisCluster;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.distributed.proxy.optimization.DelayParameters;
import io.github.bucket4j.distributed.proxy.optimization.Optimization;
import io.github.bucket4j.distributed.proxy.optimization.Optimizations;
import io.github.bucket4j.redis.redisson.Bucket4jRedisson;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.redisson.Redisson;
import org.redisson.api.RAtomicLong;
import org.redisson.api.RRateLimiter;
import org.redisson.api.RateType;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.redisson.config.ReadMode;

/** The alternatives, on one Redisson client with default settings. Each key's object is made once, beforehand. */
final class Rivals implements AutoCloseable {

    private static final Duration PERIOD = Duration.ofDays(30);

    private final RedissonClient redisson;

    private Rivals(Config config) {
        redisson = Redisson.create(config);
    }

    static Rivals on(String url) {
        Config config = new Config();
        config.useSingleServer().setAddress(url);
        return new Rivals(config);
    }

    /** For a fleet in one JVM, where the default 32 threads and 24 connections each would only be in the way. */
    static Rivals small(String url) {
        Config config = new Config().setNettyThreads(2);
        config.useSingleServer().setAddress(url).setConnectionMinimumIdleSize(1);
        return new Rivals(config);
    }

    static Rivals on(RedisCluster cluster) {
        Config config = new Config();
        config.useClusterServers()
                .addNodeAddress(cluster.masters().get(0).url())
                .setReadMode(ReadMode.MASTER);
        return new Rivals(config);
    }

    /** The count is for 30 days, here and below. */
    IntPredicate proxies(String rule, int keys, long count) {
        return proxies(rule, keys, count, Optimization.NONE_OPTIMIZED);
    }

    /** Each bucket admits up to {@code held} tokens, or for a second, before it asks Redis again. */
    IntPredicate delayingProxies(String rule, int keys, long count, long held) {
        return proxies(rule, keys, count, Optimizations.delaying(new DelayParameters(held, Duration.ofSeconds(1))));
    }

    private IntPredicate proxies(String rule, int keys, long count, Optimization optimization) {
        ProxyManager<String> manager = Bucket4jRedisson.casBasedBuilder(((Redisson) redisson).getCommandExecutor())
                .expirationAfterWrite(
                        ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ofSeconds(10)))
                .build();
        BucketConfiguration configuration = BucketConfiguration.builder()
                .addLimit(limit -> limit.capacity(count).refillGreedy(count, PERIOD))
                .build();
        List<Bucket> buckets = IntStream.range(0, keys)
                .<Bucket>mapToObj(key -> manager.builder()
                        .withOptimization(optimization)
                        .build("stock:" + rule + ":" + key, () -> configuration))
                .toList();
        return key -> buckets.get(key).tryConsume(1);
    }

    IntPredicate rateLimiters(int keys, long count) {
        List<RRateLimiter> limiters = IntStream.range(0, keys)
                .mapToObj(key -> redisson.getRateLimiter("redisson:" + key))
                .toList();
        limiters.forEach(limiter -> limiter.trySetRate(RateType.OVERALL, count, PERIOD));
        return key -> limiters.get(key).tryAcquire();
    }

    IntPredicate increments(int keys) {
        List<RAtomicLong> counters = IntStream.range(0, keys)
                .mapToObj(key -> redisson.getAtomicLong("incr:" + key))
                .toList();
        return key -> counters.get(key).incrementAndGet() > 0;
    }

    @Override
    public void close() {
        redisson.shutdown(0, 2, TimeUnit.SECONDS);
    }
}
