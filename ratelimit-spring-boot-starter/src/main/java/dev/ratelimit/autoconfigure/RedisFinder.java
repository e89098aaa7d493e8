package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.redis.OwnClient;
import dev.ratelimit.internal.redis.RedisBackend;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.redis.RedisTarget;
import dev.ratelimit.internal.redis.RedisUrl;
import dev.ratelimit.internal.redis.RedissonVersion;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.time.Duration;
import java.util.Optional;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.NoUniqueBeanDefinitionException;
import org.springframework.context.ApplicationContext;

/** Finds Redis: {@code ratelimit.redis.url}, a {@code RedissonClient} bean, a service connection, or {@code spring.data.redis}. */
final class RedisFinder {

    private static final Duration LEAST_COMMAND_TIMEOUT = Duration.ofSeconds(1);

    private final ApplicationContext context;
    private final StoreSettings settings;
    private final Duration commandTimeout;

    RedisFinder(ApplicationContext context, StoreSettings settings) {
        this.context = context;
        this.settings = settings;
        commandTimeout =
                settings.timeout().compareTo(LEAST_COMMAND_TIMEOUT) > 0 ? settings.timeout() : LEAST_COMMAND_TIMEOUT;
    }

    /** Makes no connection yet. */
    Optional<Backend> find(boolean stockProxies) {
        return settings.url()
                .map(url -> link(RedisUrl.parse(url.text(), url.where()).target()))
                .or(this::applicationsClient)
                .or(() -> new SpringDataRedis(context).target().map(this::link))
                .map(link -> new RedisBackend(link, settings.keyPrefix()))
                .map(redis -> stockProxies ? redis.withStockProxies() : redis);
    }

    private Optional<RedisLink> applicationsClient() {
        try {
            return Optional.ofNullable(
                            context.getBeanProvider(RedissonClient.class).getIfAvailable())
                    .map(this::link);
        } catch (NoUniqueBeanDefinitionException e) {
            throw new InvalidSettingException(
                    "There are several RedissonClient beans: " + e.getBeanNamesFound() + ".",
                    "Mark one @Primary, or set ratelimit.redis.url.");
        }
    }

    private RedisLink link(RedissonClient client) {
        RedissonVersion.check();
        return new RedisLink(client, "the application's RedissonClient", null, commandTimeout);
    }

    private RedisLink link(RedisTarget target) {
        RedissonVersion.check();
        return OwnClient.link(target, commandTimeout);
    }
}
