package dev.ratelimit.internal.store;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.redis.RedisBackend;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;

/** Clients for the Redis servers that tests start. */
public final class Links {

    private Links() {}

    public static RedisLink to(RedisProcess redis) {
        return to(config -> config.useSingleServer().setAddress(redis.url()).setConnectionMinimumIdleSize(1));
    }

    public static RedisLink to(RedisCluster cluster) {
        return to(config -> config.useClusterServers()
                .addNodeAddress(cluster.masters().get(0).url())
                .setMasterConnectionMinimumIdleSize(1)
                .setSlaveConnectionMinimumIdleSize(1));
    }

    public static RedisLink to(Consumer<Config> servers) {
        Config config = new Config().setNettyThreads(2);
        servers.accept(config);
        RedissonClient client = Redisson.create(config);
        return new RedisLink(
                client, "a test's Redis", () -> client.shutdown(0, 2, TimeUnit.SECONDS), Duration.ofSeconds(30));
    }

    /** What a Redis offers beside its buckets, with no subscription left to close. */
    public static Backend.Services services(RedisLink link, String prefix) {
        Backend.Services services = RedisBackend.on(link, prefix, false).start().apply(() -> false);
        services.notices().close();
        return services;
    }
}
