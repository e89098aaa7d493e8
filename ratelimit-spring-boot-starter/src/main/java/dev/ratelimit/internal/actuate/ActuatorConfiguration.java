package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.LiveWatcher;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.subscription.LookupHealth;
import io.micrometer.core.instrument.binder.MeterBinder;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.env.Environment;

/** Endpoints, meters, health and the refresh, each where the application has what it needs. */
@Configuration(proxyBeanMethods = false)
@Import(EndpointConfiguration.class)
final class ActuatorConfiguration {

    @Bean
    StoreStatus ratelimitStoreStatus(
            Settings settings, Stores stores, LiveWatcher watcher, LookupHealth lookups, LivePolicy policy) {
        return new StoreStatus(stores.backend().name(), settings.enabled(), stores.shared(), watcher, lookups, policy);
    }

    @Bean
    @ConditionalOnClass(name = Refresher.EVENT)
    Refresher ratelimitRefresher(
            Environment environment, Callers callers, ConfiguredRules rules, LivePolicy policy, Stores stores) {
        return new Refresher(environment, callers.options(), rules, policy, stores.clock());
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(MeterBinder.class)
    static class Meters {

        @Bean
        RateLimitMeters ratelimitMeters(
                DecisionCounters counters, WaitingRoom room, StoreStatus status, Stores stores) {
            return new RateLimitMeters(counters, stores.local(), room, status, stores.buckets());
        }
    }

    /** Boot 4 only: on 3.5 these types are in another package. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(HealthIndicator.class)
    static class HealthDetail {

        /** Always up: taking instances out of service would turn the store's outage into the application's. */
        @Bean
        @ConditionalOnEnabledHealthIndicator("ratelimit")
        HealthIndicator ratelimitHealthIndicator(StoreStatus store) {
            return () -> Health.up().withDetails(store.health()).build();
        }
    }
}
