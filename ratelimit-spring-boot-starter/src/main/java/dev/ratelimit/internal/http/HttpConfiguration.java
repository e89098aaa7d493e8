package dev.ratelimit.internal.http;

import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.route.RouteCache;
import dev.ratelimit.internal.support.SparseLog;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.util.function.SingletonSupplier;

/** What a web application needs on either stack. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication
@Import(OverloadConfiguration.class)
final class HttpConfiguration {

    @Bean
    WebChecks ratelimitWebChecks(Settings settings, Stages stages, Stack stack, ApplicationContext context) {
        return new WebChecks(settings, stages, stack, context);
    }

    @Bean
    Requests ratelimitRequests(
            Settings settings, Engine engine, Stack stack, Server server, ApplicationContext context) {
        Addresses addresses = new Addresses(settings.addresses(), server);
        if (settings.enabled()) {
            addresses.announce();
        }
        Spellings spellings = new Spellings(
                HandlerRoutes.in(context),
                SingletonSupplier.of(() -> context.containsBean(stack.conversions())
                        ? context.getBean(stack.conversions(), ConversionService.class)
                        : DefaultConversionService.getSharedInstance()));
        return new Requests(
                engine,
                context.getBean(LivePolicy.class),
                context.getBean(RouteCache.class),
                context.getBean(Stages.class),
                context.getBean(Callers.class),
                context.getBean(Identity.class),
                addresses,
                settings.addresses().exempt(),
                settings.addresses().blocked(),
                spellings,
                context.getBean(LimitHeaders.class),
                SingletonSupplier.of(
                        () -> context.getBeanProvider(ActuatorPaths.class).getIfAvailable(() -> ActuatorPaths.NONE)),
                SingletonSupplier.of(() -> context.getBean(stack.clients())),
                context,
                new SparseLog(RequestSource.class),
                ConcurrentHashMap.newKeySet());
    }

    @Bean
    LimitHeaders ratelimitHeaders(Settings settings, Stores stores) {
        return new LimitHeaders(
                settings.response().headers(), settings.response().jitterMillis(), stores.clock());
    }
}
