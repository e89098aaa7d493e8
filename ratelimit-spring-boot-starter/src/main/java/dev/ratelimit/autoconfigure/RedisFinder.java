package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.config.StoreSettings;
import dev.ratelimit.internal.redis.RedisBackend;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.redis.RedisTarget;
import dev.ratelimit.internal.redis.RedisUrl;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.Optional;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.NoUniqueBeanDefinitionException;
import org.springframework.context.ApplicationContext;

/** Finds Redis: {@code ratelimit.redis.url}, a {@code RedissonClient} bean, a service connection, or {@code spring.data.redis}. */
record RedisFinder(ApplicationContext context, StoreSettings settings) {

    /** Makes no connection yet. */
    Optional<Backend> find(boolean stockProxies) {
        return settings.url()
                .map(url -> link(RedisUrl.parse(url.text(), url.where()).target()))
                .or(this::applicationsClient)
                .or(() -> new SpringDataRedis(context).target().map(this::link))
                .map(link -> RedisBackend.on(link, settings.keyPrefix(), stockProxies));
    }

    private Optional<RedisLink> applicationsClient() {
        try {
            return Optional.ofNullable(
                            context.getBeanProvider(RedissonClient.class).getIfAvailable())
                    .map(client -> RedisBackend.link(client, settings.timeout()));
        } catch (NoUniqueBeanDefinitionException e) {
            throw new InvalidSettingException(
                    "There are several RedissonClient beans: " + e.getBeanNamesFound() + ".",
                    "Mark one @Primary, or set ratelimit.redis.url.");
        }
    }

    private RedisLink link(RedisTarget target) {
        return RedisBackend.link(target, settings.timeout());
    }
}
