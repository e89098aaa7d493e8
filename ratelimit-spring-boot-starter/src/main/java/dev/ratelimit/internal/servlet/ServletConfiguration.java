package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.engine.WaitingRoom.ServerThreads;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.LimitHeaders;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.http.Server;
import dev.ratelimit.internal.http.Stack;
import dev.ratelimit.internal.route.Patterns;
import dev.ratelimit.internal.route.RouteCache;
import dev.ratelimit.internal.route.Routes;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.ServletContext;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.core.Ordered;
import org.springframework.core.env.Environment;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.handler.MappedInterceptor;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;

/** The filters, on either side of whatever signs users in. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@Import(OverloadFilter.Registration.class)
final class ServletConfiguration {

    private static final int DEFAULT_SECURITY_ORDER = -100;
    private static final int DEFAULT_THREADS = 200;

    @Bean
    Stack ratelimitStack() {
        return Stack.SERVLET;
    }

    @Bean
    Stages ratelimitStages(Settings settings, ApplicationContext context) {
        return new Stages(
                context.containsBean("springSecurityFilterChain"),
                Stack.has(Stack::clients, context),
                settings.client().clients());
    }

    @Bean
    RouteCache ratelimitRoutes(Routes.Waiver waiver, ApplicationContext context) {
        return new RouteCache(Patterns.parserOf(context), waiver);
    }

    @Bean
    LimitedRequests ratelimitServletRequests(Requests requests) {
        return new LimitedRequests(requests);
    }

    /** How many threads the web server has, so that requests that wait for a turn cannot take them all. */
    @Bean
    ServerThreads ratelimitServerThreads(Environment environment) {
        if (environment.getProperty("spring.threads.virtual.enabled", Boolean.class, false)
                && Runtime.version().feature() >= 21) {
            return ServerThreads.NONE;
        }
        int threads = Stream.of(
                        "server.tomcat.threads.max", "server.jetty.threads.max", "server.undertow.threads.worker")
                .flatMap(name -> Stream.ofNullable(environment.getProperty(name, Integer.class)))
                .filter(count -> count > 0)
                .min(Integer::compare)
                .orElse(DEFAULT_THREADS);
        return new ServerThreads(threads, () -> LimitedRequest.onThread() != null);
    }

    @Bean
    @ConditionalOnClass(name = "org.glassfish.jersey.servlet.ServletContainer")
    static BeanPostProcessor ratelimitJaxRsRefusals(ObjectProvider<Rejections> rejections) {
        return new JaxRsRefusals(SingletonSupplier.of(rejections::getObject));
    }

    @Bean
    Rejections ratelimitRejections(LimitHeaders headers, ApplicationContext context) {
        return new Rejections(headers, context);
    }

    @Bean("ratelimitFilterRegistration")
    FilterRegistrationBean<RateLimitFilter> ratelimitFilter(
            Requests requests, Rejections rejections, Environment environment) {
        FilterRegistrationBean<RateLimitFilter> registration =
                new FilterRegistrationBean<>(new RateLimitFilter(requests, rejections));
        registration.setName("ratelimit");
        registration.setDispatcherTypes(DispatcherType.REQUEST, DispatcherType.ASYNC);
        registration.setOrder(besideSecurity(environment, -1));
        return registration;
    }

    /**
     * Without Spring Security it comes last, since a sign-in filter with no order does too. It is a plain bean because,
     * among filters of one order, Boot puts every registration bean before the application's plain ones.
     */
    @Bean
    RateLimitFilter.AfterSignIn ratelimitAfterSecurity(Rejections rejections, Stages stages, Environment environment) {
        int order = Ordered.LOWEST_PRECEDENCE;
        if (stages.secured()) {
            order = besideSecurity(environment, 1);
        } else if ("filter".equalsIgnoreCase(environment.getProperty("spring.jersey.type"))) {
            // Jersey's filter answers the request itself.
            order = environment.getProperty("spring.jersey.filter.order", Integer.class, 0) - 1;
        }
        return new RateLimitFilter.AfterSignIn(rejections, order);
    }

    private static int besideSecurity(Environment environment, int step) {
        long order = environment.getProperty("spring.security.filter.order", Long.class, (long) DEFAULT_SECURITY_ORDER)
                + step;
        return (int) Math.max(Ordered.HIGHEST_PRECEDENCE, Math.min(order, Ordered.LOWEST_PRECEDENCE));
    }

    @Bean
    Server ratelimitServer(Settings settings, ObjectProvider<ServletContext> contexts, Environment environment) {
        // A test that starts no server may have none.
        ServletContext context = contexts.getIfAvailable();
        Server server = Server.of(context == null ? "the server" : context.getServerInfo(), environment);
        if (settings.enabled()
                && context != null
                && server.isTomcat()
                && !settings.addresses().trustedProxies().isEmpty()) {
            ArrivalValve.putFirst(context, settings.addresses().header());
        }
        return server;
    }

    /** What needs Spring MVC: refusals thrown in handlers, and forwards. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(DispatcherServlet.class)
    static class WithMvc {

        @Bean
        HandlerRoutes ratelimitHandlerRoutes(ObjectProvider<RequestMappingInfoHandlerMapping> mappings) {
            return new HandlerRoutes(() -> mappings.orderedStream()
                    .flatMap(mapping -> mapping.getHandlerMethods().entrySet().stream())
                    .flatMap(mapped -> Stream.ofNullable(mapped.getKey().getPathPatternsCondition())
                            .flatMap(condition -> condition.getPatterns().stream())
                            .map(pattern -> new HandlerRoutes.Route(
                                    pattern,
                                    mapped.getKey().getMethodsCondition().getMethods(),
                                    mapped.getValue()))));
        }

        @Bean
        RefusalResolver ratelimitRefusalResolver(ApplicationContext context) {
            return new RefusalResolver(context);
        }

        @Bean
        MappedInterceptor ratelimitRerouteInterceptor() {
            return new MappedInterceptor(null, new RateLimitFilter.AtHandler());
        }
    }

    /** What needs Spring Security: how logins went. */
    @Configuration(proxyBeanMethods = false)
    @ConditionalOnClass(SecurityFilterChain.class)
    static class WithSecurity {

        @Bean
        AuthenticationEvents ratelimitAuthenticationEvents() {
            return new AuthenticationEvents();
        }
    }
}
