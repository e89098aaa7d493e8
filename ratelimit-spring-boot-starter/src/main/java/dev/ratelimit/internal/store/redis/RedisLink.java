package dev.ratelimit.internal.store.redis;

import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;

/**
 * The Redisson client in use. The wrapper keeps a client that the starter made from showing up as a bean.
 *
 * @param description safe to log
 * @param owned whether the starter made the client, and so closes it
 * @param patience how long Redisson waits for a reply. Requests give up sooner, on their own deadline
 */
public record RedisLink(RedissonClient client, String description, boolean owned, Duration patience)
        implements AutoCloseable {

    /** Also true of a single address that turns out to be a proxy in front of a Cluster. */
    boolean isCluster() {
        return client instanceof Redisson redisson
                ? redisson.getServiceManager().isClusterSetup()
                : client.getConfig().isClusterConfig();
    }

    /** Deletes the keys that match a glob, on every master. */
    public void deleteAll(String pattern) {
        try {
            client.getKeys().deleteByPattern(pattern);
        } catch (RuntimeException e) {
            throw RedisErrors.explain(e);
        }
    }

    @Override
    public void close() {
        if (owned) {
            client.shutdown(0, 2, TimeUnit.SECONDS);
        }
    }
}
