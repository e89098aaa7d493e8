package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Releases;
import dev.ratelimit.internal.text.InvalidSettingException;
import io.github.bucket4j.TimeMeter;
import java.time.Duration;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.redisson.api.RedissonClient;

/** Everything in one Redis, under one key prefix. */
public final class RedisBackend {

    private static final Duration LEAST_COMMAND_TIMEOUT = Duration.ofSeconds(1);
    private static final int REDISSON_MAJOR = 4;
    private static final int REDISSON_MINOR = 8;

    private RedisBackend() {}

    /** A client of the starter's own. The timeout is that of a request. */
    public static RedisLink link(RedisTarget target, Duration timeout) {
        checkRedisson();
        return OwnClient.link(target, commandTimeout(timeout));
    }

    /** The application's client, which closing leaves open. */
    public static RedisLink link(RedissonClient client, Duration timeout) {
        checkRedisson();
        return new RedisLink(client, "the application's RedissonClient", null, commandTimeout(timeout));
    }

    /**
     * Stopping it closes the link.
     *
     * @param stockProxies whether Bucket4j's own proxies keep the buckets, in place of the script
     */
    public static Backend on(RedisLink redis, String keyPrefix, boolean stockProxies) {
        StoreKeys keys = new StoreKeys(keyPrefix);
        RedisStore buckets = new RedisStore(redis, keys, null);
        Backend backend = new Backend("redis", redis.description(), buckets, reachable -> {
            Notices notices = new RedisNotices(redis, keyPrefix + ":live", reachable);
            return new Backend.Services(
                    new RedisOverrides(redis, keyPrefix),
                    notices,
                    new RedisPauses(redis, keyPrefix),
                    new RedisRecords(redis, keyPrefix),
                    new RedisAnswers(redis, keys, reachable, buckets::sweepDaily),
                    () -> {
                        notices.close();
                        redis.close();
                    });
        });
        return stockProxies
                ? backend.withBucketsIn(
                        new StockProxies(redis, TimeMeter.SYSTEM_MILLISECONDS, keys), redis.description())
                : backend;
    }

    private static Duration commandTimeout(Duration timeout) {
        return timeout.compareTo(LEAST_COMMAND_TIMEOUT) > 0 ? timeout : LEAST_COMMAND_TIMEOUT;
    }

    /** An application's own, older Redisson replaces the starter's in its build, and would fail only once requests came. */
    private static void checkRedisson() {
        String version =
                Releases.of(RedissonClient.class, "org.redisson", "redisson").orElse("");
        Matcher numbers = Pattern.compile("(\\d+)\\.(\\d+)").matcher(version);
        if (!numbers.lookingAt()) {
            return;
        }
        int major = Integer.parseInt(numbers.group(1));
        if (major < REDISSON_MAJOR
                || (major == REDISSON_MAJOR && Integer.parseInt(numbers.group(2)) < REDISSON_MINOR)) {
            throw new InvalidSettingException(
                    "Redisson %s is on the class path, and ratelimit needs %s.%s or later."
                            .formatted(version, REDISSON_MAJOR, REDISSON_MINOR),
                    "Upgrade org.redisson:redisson, and redisson-spring-boot-starter if you use it, or set "
                            + "ratelimit.store=memory.");
        }
    }
}
