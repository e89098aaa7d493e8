package dev.ratelimit.internal.gateway;

import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.internal.webflux.LimitedExchanges;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Lazy;

/** Gives whichever of Gateway's servers the application has its filter. */
@Configuration(proxyBeanMethods = false)
final class GatewayConfiguration {

    private static void prepare(ApplicationContext context, Supplier<Stream<Setting>> names) {
        context.getBean(ConfiguredRules.class).alsoUsedBy(names);
        context.getBean(LimitHeaders.class).keepStricterFigures();
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass(name = "org.springframework.cloud.gateway.server.mvc.GatewayServerMvcAutoConfiguration")
    static class OnMvc {
        @Bean
        @Lazy(false)
        MvcRouteFilter ratelimitRouteFilter(ApplicationContext context) {
            prepare(context, () -> MvcRouteFilter.namesIn(context.getEnvironment()));
            return new MvcRouteFilter();
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    @ConditionalOnClass(name = "org.springframework.cloud.gateway.config.GatewayAutoConfiguration")
    static class OnWebFlux {
        @Bean
        @Lazy(false)
        WebFluxRouteFilter ratelimitRouteFilter(ApplicationContext context, LimitedExchanges exchanges) {
            prepare(context, () -> WebFluxRouteFilter.namesIn(context.getEnvironment()));
            return new WebFluxRouteFilter(exchanges);
        }
    }
}
