package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.config.FleetSettings;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.fleet.Headcount;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.redis.RedisFinder;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.redis.RedisNotices;
import dev.ratelimit.internal.store.BucketStore;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.behind.WriteBehind;
import dev.ratelimit.internal.store.guard.GuardedStore;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.store.proxy.ProxyBackend;
import dev.ratelimit.internal.store.proxy.ProxyStore;
import dev.ratelimit.internal.store.redis.RedisAnswers;
import dev.ratelimit.internal.store.redis.RedisStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import io.github.bucket4j.TimeMeter;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import java.time.Clock;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.core.ResolvableType;

/**
 * The stores that the settings and the application's beans lead to.
 *
 * @param buckets what the engine sees: the local store alone, or the layers in front of the shared one
 * @param shared null for {@code memory}
 */
record Stores(
        StoreSettings.Type type,
        Clock clock,
        Buckets buckets,
        MemoryStore local,
        @Nullable GuardedStore shared,
        OverrideStore overrides,
        SharedAnswers answers,
        Notices notices,
        @Nullable RedisLink redis)
        implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(Stores.class);
    private static final long RETRY_MILLIS = 100;
    private static final String CLOCK = "rateLimitClock";

    static Stores open(Settings all, Headcount headcount, ApplicationContext context) {
        StoreSettings settings = all.store();
        StoreSettings.Type type =
                all.enabled() ? settings.type().choice(StoreSettings.Type.class) : StoreSettings.Type.MEMORY;
        RedisLink redis = type == StoreSettings.Type.MEMORY
                ? null
                : new RedisFinder(context, settings).find().orElse(null);
        if (type == StoreSettings.Type.MEMORY || (type == StoreSettings.Type.AUTO && redis == null)) {
            LOG.info(
                    all.enabled()
                            ? "Rate limits are kept in memory, so they are per instance. Set ratelimit.redis.url to share them."
                            : "Rate limiting is off, because ratelimit.enabled is false.");
            Clock clock = context.containsBean(CLOCK) ? context.getBean(CLOCK, Clock.class) : Clock.systemUTC();
            MemoryStore memory = new MemoryStore(settings.maxBuckets(), clock);
            return new Stores(
                    StoreSettings.Type.MEMORY,
                    clock,
                    memory,
                    memory,
                    null,
                    OverrideStore.NONE,
                    SharedAnswers.NONE,
                    Notices.NONE,
                    null);
        }
        StoreKeys keys = new StoreKeys(settings.keyPrefix());
        ProxyManager<String> manager = type == StoreSettings.Type.PROXY_MANAGER ? proxyManager(context) : null;
        BucketStore store;
        if (manager != null) {
            store = new ProxyStore(ProxyBackend.of(manager), keys);
        } else if (redis == null) {
            throw settings.type()
                    .invalid(
                            "Say where Redis is: set ratelimit.redis.url or spring.data.redis.*, or define a RedissonClient bean.");
        } else if (type == StoreSettings.Type.PROXY_MANAGER) {
            store = new ProxyStore(ProxyBackend.on(redis, TimeMeter.SYSTEM_MILLISECONDS), keys);
        } else {
            type = StoreSettings.Type.REDIS;
            store = new RedisStore(redis, keys, null);
        }
        String place = manager != null || redis == null ? "the application's ProxyManager" : redis.description();
        LOG.info("Rate limits are shared through {} (store {}, key prefix {}).", place, Names.of(type), keys.prefix());
        MemoryStore local = new MemoryStore(settings.maxBuckets(), Clock.systemUTC());
        GuardedStore guarded = new GuardedStore(store, place, settings.timeout());
        Notices notices = redis == null
                ? Notices.NONE
                : new RedisNotices(
                        redis, keys.prefix() + ":live", () -> !guarded.state().isOpen());
        SharedBuckets layers = new SharedBuckets(
                guarded,
                local,
                () -> all.fleet().fallbackShare().orElse(headcount.share()),
                settings.maxBuckets(),
                notices,
                System::nanoTime,
                CompletableFuture.delayedExecutor(
                        RETRY_MILLIS, TimeUnit.MILLISECONDS, Threads.bestEffort("arrears", 1, 1)),
                (below, background) -> WriteBehind.over(
                        below,
                        background,
                        () -> headcount.isKnown() ? headcount.lastSeen() : 0,
                        settings.maxBuckets()));
        guarded.onRecovery(local::forgetOwnCounts);
        SharedAnswers answers = SharedAnswers.NONE;
        if (redis != null && store instanceof RedisStore script) {
            answers = new RedisAnswers(redis, keys, () -> !guarded.state().isOpen(), script::sweepDaily);
            redis.onDoubt(() -> layers.repeat(script::reminders));
        }
        return new Stores(
                type,
                Clock.systemUTC(),
                layers,
                local,
                guarded,
                redis == null ? OverrideStore.NONE : OverrideStore.in(redis, keys.prefix()),
                answers,
                notices,
                redis);
    }

    /** Refuses a rule that this store cannot enforce. */
    void check(Rule rule, FleetSettings fleet) {
        if (type == StoreSettings.Type.PROXY_MANAGER) {
            ProxyStore.check(rule);
        } else if (type == StoreSettings.Type.REDIS) {
            fleet.check(rule);
        }
    }

    /** A month in memory starts again with every deploy, which has to be meant. */
    void refuseForgottenMonths(RuleSet rules, Settings settings) {
        Setting store = settings.store().type();
        if (!settings.enabled()
                || type != StoreSettings.Type.MEMORY
                || store.choice(StoreSettings.Type.class) == type) {
            return;
        }
        for (Rule rule : rules.rules()) {
            for (BucketSpec bucket : rule.buckets()) {
                if (rule.enabled() && bucket.algorithm() == Algorithm.MONTH) {
                    throw new InvalidSettingException(
                            "Rule '" + rule.name() + "' has the limit " + bucket.limit()
                                    + ", and no Redis is configured, so every restart would begin the month again.",
                            "Set ratelimit.redis.url. Where that loss does not matter, as in tests, set ratelimit.store=memory.");
                }
            }
        }
    }

    void suspect() {
        if (shared != null) {
            shared.suspect();
        }
    }

    @Override
    public void close() {
        if (buckets instanceof SharedBuckets layers) {
            layers.close();
        }
        if (shared != null) {
            shared.close();
        }
        notices.close();
        if (redis != null) {
            redis.close();
        }
    }

    private static @Nullable ProxyManager<String> proxyManager(ApplicationContext context) {
        return context.<ProxyManager<String>>getBeanProvider(
                        ResolvableType.forClassWithGenerics(ProxyManager.class, String.class))
                .getIfAvailable();
    }
}
