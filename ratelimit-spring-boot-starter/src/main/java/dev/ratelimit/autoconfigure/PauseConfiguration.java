package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.backend.Backend;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.pause.FleetPauses;
import dev.ratelimit.internal.provider.ApacheRetries;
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
    FleetPauses ratelimitPauses(Stores stores) {
        Backend backend = stores.backend();
        return new FleetPauses(backend.pauses().orElse(null), backend.notices(), stores::isReachable, stores.clock());
    }
}
