package dev.ratelimit.autoconfigure;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.servlet.Handlers;
import dev.ratelimit.internal.servlet.MvcHandlers;
import dev.ratelimit.internal.servlet.RerouteInterceptor;
import dev.ratelimit.internal.servlet.cors.MvcCors;
import dev.ratelimit.internal.servlet.response.HandlerRoutes;
import dev.ratelimit.internal.servlet.response.RefusalHandlers;
import dev.ratelimit.internal.servlet.response.RefusalResolver;
import dev.ratelimit.internal.servlet.response.Rejections;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.Optional;
import java.util.function.Supplier;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.core.convert.ConversionService;
import org.springframework.core.convert.support.DefaultConversionService;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;

/** What needs Spring MVC: refusals thrown in handlers, forwards, and its CORS settings. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(DispatcherServlet.class)
class MvcConfiguration {

    // Not a bean: Spring MVC would take it for a resolver of every exception.
    private final Supplier<RefusalHandlers> handlers;
    private final Supplier<HandlerRoutes> routes;

    MvcConfiguration(
            ObjectProvider<HandlerExceptionResolver> resolvers,
            ObjectProvider<RequestMappingInfoHandlerMapping> mappings) {
        routes = SingletonSupplier.of(() -> new HandlerRoutes(mappings.orderedStream()));
        handlers = SingletonSupplier.of(() -> new RefusalHandlers(resolvers.orderedStream()));
    }

    @Bean
    Handlers ratelimitHandlers(@Qualifier("mvcConversionService") ObjectProvider<ConversionService> conversions) {
        return new MvcHandlers(
                routes,
                SingletonSupplier.of(() -> conversions.getIfAvailable(DefaultConversionService::getSharedInstance)));
    }

    @Bean
    Rejections.Mvc ratelimitMvc() {
        return new Rejections.Mvc() {
            @Override
            public boolean answer(HttpServletRequest request, HttpServletResponse response, Decision refusal) {
                return handlers.get().answer(request, response, refusal);
            }

            @Override
            public Optional<String> route(HttpServletRequest request) {
                return routes.get().find(request);
            }
        };
    }

    @Bean
    RefusalResolver ratelimitRefusalResolver(Rejections rejections) {
        return new RefusalResolver(rejections, handlers);
    }

    @Bean
    MappedInterceptor ratelimitRerouteInterceptor() {
        return new MappedInterceptor(null, new RerouteInterceptor());
    }

    @Bean
    @Order(2)
    MvcCors ratelimitMvcCors(ObjectProvider<HandlerMapping> mappings) {
        return new MvcCors(SingletonSupplier.of(() -> mappings.orderedStream().toList()));
    }
}
