package dev.ratelimit.internal.redis;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.backend.ProxyManagerBackend;
import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.pause.PauseStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Releases;
import dev.ratelimit.internal.text.InvalidSettingException;
import io.github.bucket4j.TimeMeter;
import java.time.Duration;
import java.util.Iterator;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.redisson.api.RedissonClient;

/** Everything in one Redis, under one key prefix. Closing it closes the link. */
public final class RedisBackend implements Backend {

    private static final Duration LEAST_COMMAND_TIMEOUT = Duration.ofSeconds(1);
    private static final int REDISSON_MAJOR = 4;
    private static final int REDISSON_MINOR = 8;

    private final RedisLink redis;
    private final StoreKeys keys;
    private final RedisStore buckets;
    private final OverrideStore liveEntries;
    private Notices notices = Notices.NONE;
    private SharedAnswers answers = SharedAnswers.NONE;

    public RedisBackend(RedisLink redis, String keyPrefix) {
        this.redis = redis;
        keys = new StoreKeys(keyPrefix);
        buckets = new RedisStore(redis, keys, null);
        liveEntries = new RedisOverrides(redis, keyPrefix);
    }

    /** Through a client of the starter's own. The timeout is that of a request. */
    public static RedisBackend at(RedisTarget target, String keyPrefix, Duration timeout) {
        checkRedisson();
        return new RedisBackend(OwnClient.link(target, commandTimeout(timeout)), keyPrefix);
    }

    /** Through the application's client, which it leaves open. */
    public static RedisBackend through(RedissonClient client, String keyPrefix, Duration timeout) {
        checkRedisson();
        return new RedisBackend(
                new RedisLink(client, "the application's RedissonClient", null, commandTimeout(timeout)), keyPrefix);
    }

    /** The same Redis, with its buckets kept by Bucket4j's own proxies in place of the script. */
    public Backend withStockProxies() {
        return new ProxyManagerBackend(
                new StockProxies(redis, TimeMeter.SYSTEM_MILLISECONDS, keys), description(), this);
    }

    @Override
    public String name() {
        return "redis";
    }

    @Override
    public String description() {
        return redis.description();
    }

    @Override
    public Buckets buckets() {
        return buckets;
    }

    @Override
    public void start(BooleanSupplier reachable) {
        notices = new RedisNotices(redis, keys.prefix() + ":live", reachable);
        answers = new RedisAnswers(redis, keys, reachable, buckets::sweepDaily);
    }

    @Override
    public OverrideStore liveEntries() {
        return liveEntries;
    }

    @Override
    public Notices notices() {
        return notices;
    }

    @Override
    public Optional<PauseStore> pauses() {
        return Optional.of(new RedisPauses(redis, keys.prefix()));
    }

    @Override
    public Optional<FleetStore> fleet() {
        return Optional.of(new RedisRecords(redis, keys.prefix()));
    }

    @Override
    public SharedAnswers answers() {
        return answers;
    }

    @Override
    public void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {
        redis.onPossibleDataLoss(() -> action.accept(buckets::reminders));
    }

    @Override
    public void close() {
        notices.close();
        redis.close();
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
