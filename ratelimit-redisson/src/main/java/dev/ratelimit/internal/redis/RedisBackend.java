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
import dev.ratelimit.internal.store.proxy.ProxyStore;
import dev.ratelimit.internal.support.Notices;
import io.github.bucket4j.TimeMeter;
import java.util.Iterator;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Everything in one Redis, under one key prefix. Closing it closes the link. */
public final class RedisBackend implements Backend {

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

    /** The same Redis, with its buckets kept by Bucket4j's own proxies in place of the script. */
    public Backend withStockProxies() {
        return new ProxyManagerBackend(
                new ProxyStore(new StockProxies(redis, TimeMeter.SYSTEM_MILLISECONDS), keys), description(), this);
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
}
