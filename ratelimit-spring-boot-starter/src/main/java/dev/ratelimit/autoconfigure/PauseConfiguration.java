package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.pause.FleetPauses;
import dev.ratelimit.internal.provider.ApacheRetries;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.guard.GuardedStore;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

/** What stands behind {@code RateLimiter.pause} and {@code RateLimitInterceptor}. */
@Configuration(proxyBeanMethods = false)
class PauseConfiguration {

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(
            name = {
                "org.apache.hc.client5.http.impl.classic.HttpClients",
                "org.springframework.boot.http.client.HttpComponentsClientHttpRequestFactoryBuilder"
            })
    static class Apache {

        @Bean
        static ApacheRetries ratelimitApacheRetries() {
            return new ApacheRetries();
        }
    }

    @Bean
    FleetPauses ratelimitPauses(Settings settings, Stores stores) {
        RedisLink redis = stores.redis();
        GuardedStore shared = stores.shared();
        return redis == null || shared == null
                ? FleetPauses.alone(stores.clock())
                : FleetPauses.through(
                        redis,
                        settings.store().keyPrefix(),
                        stores.notices(),
                        () -> !shared.state().isOpen(),
                        stores.clock());
    }
}
