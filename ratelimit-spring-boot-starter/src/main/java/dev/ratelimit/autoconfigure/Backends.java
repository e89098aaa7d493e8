package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.store.proxy.ProxyStore;
import dev.ratelimit.internal.support.ManualTime;
import dev.ratelimit.internal.text.InvalidSettingException;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import java.time.Clock;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.context.ApplicationContext;
import org.springframework.core.ResolvableType;
import org.springframework.util.ClassUtils;

/** Chooses the backend that the settings and the application's beans lead to. */
final class Backends {

    private static final Logger LOG = LoggerFactory.getLogger(Backends.class);
    private static final String CLOCK = "rateLimitClock";

    private Backends() {}

    static Backend choose(Settings all, ApplicationContext context) {
        StoreSettings settings = all.store();
        StoreSettings.Type type =
                all.enabled() ? settings.type().choice(StoreSettings.Type.class) : StoreSettings.Type.MEMORY;
        Optional<Backend> shared = switch (type) {
            case MEMORY -> Optional.empty();
            case AUTO, REDIS -> redis(settings, context, false);
            case POSTGRES -> Optional.of(postgres(settings, context));
            case PROXY_MANAGER -> ownProxyManager(settings, context).or(() -> redis(settings, context, true));
        };
        if (shared.isPresent()) {
            LOG.info(
                    "Rate limits are shared through {} (store {}, key prefix {}).",
                    shared.get().description(),
                    shared.get().name(),
                    settings.keyPrefix());
            return shared.get();
        } else if (type != StoreSettings.Type.MEMORY && type != StoreSettings.Type.AUTO) {
            throw settings.type()
                    .invalid(
                            "Say where Redis is: set ratelimit.redis.url or spring.data.redis.*, or define a RedissonClient bean.");
        } else if (type == StoreSettings.Type.AUTO && !settings.postgres().url().isEmpty()) {
            throw new InvalidSettingException(
                    "ratelimit.postgres.url is set, but ratelimit.store is not, and it never chooses PostgreSQL unasked.",
                    "Set ratelimit.store=postgres.");
        }
        LOG.info(
                all.enabled()
                        ? "Rate limits are kept in memory, so they are per instance. Set ratelimit.redis.url to share them."
                        : "Rate limiting is off, because ratelimit.enabled is false.");
        return Backend.memory(settings.maxBuckets(), clock(context));
    }

    private static Clock clock(ApplicationContext context) {
        ManualTime manual = context.getBeanProvider(ManualTime.class).getIfAvailable();
        if (manual != null) {
            return manual.clock();
        }
        return context.containsBean(CLOCK) ? context.getBean(CLOCK, Clock.class) : Clock.systemUTC();
    }

    /** A month in memory starts again with every deploy, which has to be meant. */
    static void refuseForgottenMonths(Backend backend, RuleSet rules, Settings settings) {
        if (!settings.enabled()
                || !(backend.buckets() instanceof MemoryStore)
                || settings.store().type().choice(StoreSettings.Type.class) == StoreSettings.Type.MEMORY) {
            return;
        }
        for (Rule rule : rules.rules()) {
            for (BucketSpec bucket : rule.buckets()) {
                if (rule.enabled() && bucket.isMonth()) {
                    throw new InvalidSettingException(
                            "Rule '" + rule.name() + "' has the limit " + bucket.limit()
                                    + ", and no Redis is configured, so every restart would begin the month again.",
                            "Set ratelimit.redis.url, or ratelimit.store=postgres. Where that loss does not matter, as in tests, set ratelimit.store=memory.");
                }
            }
        }
    }

    private static Optional<Backend> ownProxyManager(StoreSettings settings, ApplicationContext context) {
        return Optional.ofNullable(context.<ProxyManager<String>>getBeanProvider(
                                ResolvableType.forClassWithGenerics(ProxyManager.class, String.class))
                        .getIfAvailable())
                .map(manager -> redis(settings, context, false)
                        .orElseGet(() -> Backend.memory(1, Clock.systemUTC()))
                        .withBucketsIn(
                                new ProxyStore(manager, new StoreKeys(settings.keyPrefix()), null),
                                "the application's ProxyManager"));
    }

    private static Backend postgres(StoreSettings settings, ApplicationContext context) {
        if (!ClassUtils.isPresent(
                "dev.ratelimit.internal.backend.postgres.PostgresBackend", Backends.class.getClassLoader())) {
            throw settings.type().invalid("Remove the exclusion of dev.ratelimit:ratelimit-postgres from the starter.");
        }
        return new PostgresFinder(context, settings).find();
    }

    /** Nothing here names a class of the Redis module, which the application may have excluded. */
    private static Optional<Backend> redis(StoreSettings settings, ApplicationContext context, boolean stockProxies) {
        ClassLoader loader = context.getClassLoader();
        if (ClassUtils.isPresent("dev.ratelimit.internal.redis.RedisLink", Backends.class.getClassLoader())) {
            return new RedisFinder(context, settings).find(stockProxies);
        }
        String client = "org.redisson.api.RedissonClient";
        if (stockProxies
                || settings.type().choice(StoreSettings.Type.class) == StoreSettings.Type.REDIS
                || settings.url().isPresent()
                || new SpringDataRedis(context).isConfigured()
                || (ClassUtils.isPresent(client, loader)
                        && context.getBeanNamesForType(ClassUtils.resolveClassName(client, loader)).length > 0)) {
            throw new InvalidSettingException(
                    "Redis is configured, but dev.ratelimit:ratelimit-redisson is not on the class path.",
                    "Remove its exclusion from the starter. To keep limits per instance instead, set ratelimit.store=memory.");
        }
        return Optional.empty();
    }
}
