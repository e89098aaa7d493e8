package dev.ratelimit.internal.webflux;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.config.RuleCheck;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.http.Server;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.http.usage.UsageAnswers;
import dev.ratelimit.internal.http.usage.UsagePath;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.route.RouteCache;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.usage.Usages;
import java.util.Objects;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.Ordered;
import org.springframework.http.server.reactive.HttpHandlerDecoratorFactory;
import org.springframework.util.ClassUtils;
import org.springframework.web.reactive.function.server.RequestPredicates;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.reactive.handler.AbstractHandlerMapping;
import org.springframework.web.reactive.result.method.RequestMappingInfoHandlerMapping;
import org.springframework.web.server.adapter.ForwardedHeaderTransformer;
import org.springframework.web.util.pattern.PathPatternParser;
import reactor.core.publisher.Flux;
import reactor.core.scheduler.Schedulers;

/** The filters of a WebFlux application, on either side of whatever signs users in. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
@Import(OverloadWebFilter.Registration.class)
final class WebFluxConfiguration {

    private static final String SECURITY = "org.springframework.security.web.server.WebFilterChainProxy";
    private static final String CONTROLLERS = "requestMappingHandlerMapping";

    @Bean
    Stack ratelimitStack() {
        return Stack.WEBFLUX;
    }

    @Bean
    Stages ratelimitStages(Settings settings, ApplicationContext context) {
        boolean secured = ClassUtils.isPresent(SECURITY, context.getClassLoader())
                && context.getBeanNamesForType(
                                        ClassUtils.resolveClassName(SECURITY, context.getClassLoader()), true, false)
                                .length
                        > 0;
        return new Stages(
                secured, Stack.has(Stack::clients, context), settings.client().clients());
    }

    /** The caller is in Reactor's context, which only a reactive method can read. */
    @Bean
    RuleCheck ratelimitCallerCheck(Settings settings, Declarations declarations) {
        return rule -> {
            boolean byCaller = rule.key().stream()
                    .anyMatch(part ->
                            part.source() != KeyPart.Source.GLOBAL && part.source() != KeyPart.Source.EXPRESSION);
            if (settings.enabled() && byCaller) {
                declarations.plainServiceMethod(rule.id()).ifPresent(method -> {
                    throw new InvalidSettingException(
                            "Rule '" + rule.name() + "' counts by the caller, whom " + method
                                    + " cannot see in WebFlux, so all callers would share one bucket.",
                            "Have it return a Mono or a Flux, or make it a suspend function. Or count by an argument, as in key = \"#customerId\", or write key = \"global\".");
                });
            }
        };
    }

    @Bean
    Server ratelimitServer(ApplicationContext context) {
        // The factory's package differs between Boot 3.5 and 4.
        boolean netty = context.containsBean("nettyReactiveWebServerFactory");
        return Server.of(netty ? Server.NETTY : "the server", context.getEnvironment());
    }

    /** Spring's forwarding believes any caller, and hides the header from every filter. */
    @Bean
    HttpHandlerDecoratorFactory ratelimitArrivals(ApplicationContext context) {
        return handler -> context.getBeanNamesForType(ForwardedHeaderTransformer.class).length == 0
                ? handler
                : (request, response) -> handler.handle(request, response)
                        .contextWrite(own -> own.put(LimitedExchanges.ARRIVED, request));
    }

    /** With the controllers' own parser, so that rules match paths as they do. */
    @Bean
    RouteCache ratelimitRoutes(Routes.Waiver waiver, ApplicationContext context) {
        return new RouteCache(
                () -> context.containsBean(CONTROLLERS)
                                && context.getBean(CONTROLLERS) instanceof AbstractHandlerMapping mapping
                        ? mapping.getPathPatternParser()
                        : PathPatternParser.defaultInstance,
                waiver);
    }

    @Bean
    HandlerRoutes ratelimitHandlerRoutes(ObjectProvider<RequestMappingInfoHandlerMapping> mappings) {
        return new HandlerRoutes(() -> mappings.orderedStream()
                .flatMap(mapping -> mapping.getHandlerMethods().entrySet().stream())
                .flatMap(mapped -> mapped.getKey().getPatternsCondition().getPatterns().stream()
                        .map(pattern -> new HandlerRoutes.Route(
                                pattern, mapped.getKey().getMethodsCondition().getMethods(), mapped.getValue()))));
    }

    @Bean
    LimitedExchanges ratelimitExchanges(Requests requests, ReactiveRejections rejections) {
        return new LimitedExchanges(requests, rejections);
    }

    @Bean
    ReactiveRejections ratelimitRejections(
            LimitHeaders headers, HandlerRoutes routes, Stages stages, ApplicationContext context) {
        return new ReactiveRejections(
                headers,
                routes,
                context,
                exchange ->
                        stages.secured() ? context.getBean(SecurityChains.class).filtersFor(exchange) : Flux.empty());
    }

    @Bean
    RateLimitWebFilter ratelimitWebFilter(
            LimitedExchanges exchanges, LimitHeaders headers, ReactiveRejections rejections) {
        return new RateLimitWebFilter(exchanges, headers, rejections);
    }

    /** Without Spring Security it comes last, since a sign-in filter with no order does too. */
    @Bean
    RateLimitWebFilter.AfterSignIn ratelimitAfterSecurity(ReactiveRejections rejections, Stages stages) {
        return new RateLimitWebFilter.AfterSignIn(
                rejections, stages.secured() ? RateLimitWebFilter.ORDER + 2 : Ordered.LOWEST_PRECEDENCE);
    }

    @Bean
    LimitingAdapter ratelimitHandlerAdapter(Declarations declarations, ApplicationContext context) {
        return new LimitingAdapter(context, declarations);
    }

    @Bean
    @ConditionalOnProperty("ratelimit.usage-path")
    RouterFunction<ServerResponse> ratelimitUsageRoute(
            Settings settings, Usages usages, Stores stores, LimitedExchanges exchanges) {
        UsageAnswers answers = new UsageAnswers(usages, stores.shared() != null);
        return RouterFunctions.route(
                RequestPredicates.path(
                                Objects.requireNonNull(settings.response().usagePath())
                                        .text())
                        .and(request -> UsagePath.reads(request.method().name())),
                request -> exchanges
                        .identified(request.exchange())
                        .publishOn(Schedulers.boundedElastic())
                        .map(answers::to)
                        .flatMap(answer -> ServerResponse.status(answer.getStatusCode())
                                .headers(headers -> answer.getHeaders().forEach(headers::put))
                                .bodyValue(Objects.requireNonNull(answer.getBody()))));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(name = SECURITY)
    static class WithSecurity {

        @Bean
        SecurityChains ratelimitSecurityChains(ApplicationContext context) {
            return new SecurityChains(context);
        }
    }
}
