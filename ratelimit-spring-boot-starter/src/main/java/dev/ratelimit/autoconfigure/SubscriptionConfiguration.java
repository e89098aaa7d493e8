package dev.ratelimit.autoconfigure;

import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.subscription.CustomerLimits;
import dev.ratelimit.internal.subscription.LookupHealth;
import dev.ratelimit.internal.subscription.SubscriptionCache;
import dev.ratelimit.internal.support.ManualTime;
import java.util.Optional;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.function.SingletonSupplier;

/** Plans from the application's {@link SubscriptionLookup}, if it has one. */
@Configuration(proxyBeanMethods = false)
class SubscriptionConfiguration {

    @Bean
    LookupHealth ratelimitLookupHealth(Optional<ManualTime> manual) {
        return new LookupHealth(nanoTime(manual));
    }

    @Bean
    Customers ratelimitCustomers(
            LookupHealth health,
            Settings settings,
            ConfiguredRules rules,
            LivePolicy policy,
            Stores stores,
            Optional<ManualTime> manual,
            ListableBeanFactory beans) {
        if (!settings.enabled() || beans.getBeanNamesForType(SubscriptionLookup.class, true, false).length == 0) {
            return Customers.NONE;
        }
        // Looked up late: it may need JPA, which starts after the filters are made, or the limiter itself.
        Supplier<SubscriptionLookup> lookup = SingletonSupplier.of(() -> beans.getBean(SubscriptionLookup.class));
        CustomerLimits terms = new CustomerLimits(
                rules.compiler(),
                () -> policy.get().rules(),
                settings.client().clients().key());
        return new SubscriptionCache(
                id -> lookup.get().find(id),
                terms::customer,
                settings.client().lookupCache(),
                stores.backend().notices(),
                stores.backend().answers(),
                () -> policy.get().rules().monthsInFirstFormat(),
                health,
                nanoTime(manual),
                manual.isPresent());
    }

    private static LongSupplier nanoTime(Optional<ManualTime> manual) {
        return manual.isEmpty() ? System::nanoTime : manual.get()::nanoTime;
    }
}
