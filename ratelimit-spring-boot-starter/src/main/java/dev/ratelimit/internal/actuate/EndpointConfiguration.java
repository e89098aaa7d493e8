package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.http.ActuatorPaths;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.webflux.LimitedExchanges;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.CorsEndpointProperties;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.actuate.endpoint.web.WebServerNamespace;
import org.springframework.boot.autoconfigure.condition.AnyNestedCondition;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.http.server.PathContainer;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPattern;

/** The endpoints and the dashboard, where the application has the actuator and Spring MVC or WebFlux. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnClass(ConditionalOnAvailableEndpoint.class)
@Conditional(EndpointConfiguration.OnControllers.class)
final class EndpointConfiguration {

    @Bean
    @ConditionalOnAvailableEndpoint
    RateLimitEndpoint ratelimitEndpoint(
            LivePolicy policy,
            LiveEditor editor,
            DecisionCounters counters,
            StoreStatus store,
            FleetViews fleet,
            Requests requests,
            Declarations declarations,
            HandlerRoutes handlers,
            Optional<Refresher> refresher) {
        BiFunction<PathContainer, String, Set<String>> rulesMet = (path, method) -> Stream.concat(
                        requests.routes().match(path, method).stream()
                                .map(match -> match.rule().id()),
                        handlersOf(path, method, handlers)
                                .flatMap(it -> declarations.ruleIds(it.getMethod(), it.getBeanType())))
                .collect(Collectors.toSet());
        return new RateLimitEndpoint(policy, editor, counters, store, fleet, rulesMet, refresher);
    }

    /** There are several where they differ only in parameters, headers or media types. */
    private static Stream<HandlerMethod> handlersOf(PathContainer path, String method, HandlerRoutes handlers) {
        List<HandlerRoutes.Route> taking =
                handlers.current().filter(route -> route.takes(method, path)).toList();
        return taking.stream()
                .filter(route -> PathPattern.SPECIFICITY_COMPARATOR.compare(
                                route.pattern(), taking.get(0).pattern())
                        == 0)
                .map(HandlerRoutes.Route::handler);
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    ClientsEndpoint ratelimitClientsEndpoint(
            LivePolicy policy,
            LiveEditor editor,
            Callers callers,
            FleetViews fleet,
            Stores stores,
            Engine engine,
            Pauses pauses,
            Settings settings) {
        ClientBuckets buckets = new ClientBuckets(engine.buckets(), pauses);
        ClientViews views = new ClientViews(policy, callers, buckets, fleet, settings.addresses(), stores.clock());
        return new ClientsEndpoint(policy, editor, callers, views);
    }

    @Bean
    FleetViews ratelimitFleetViews(Settings settings, Fleet fleet) {
        return new FleetViews(fleet, settings.fleet().enabled());
    }

    @Bean
    OperatorCalls ratelimitOperatorCalls(
            OperatorCalls.Source source,
            ObjectProvider<Fleet> fleet,
            Settings settings,
            Stages stages,
            LiveEditor editor,
            Stores stores,
            Environment environment) {
        // On a port of their own, the application's users do not reach the endpoints.
        boolean amongUsers = stages.secured() && ManagementPortType.get(environment) == ManagementPortType.SAME;
        CorsEndpointProperties cors =
                Binder.get(environment).bindOrCreate("management.endpoints.web.cors", CorsEndpointProperties.class);
        return new OperatorCalls(
                source,
                () -> fleet.getObject().id(),
                amongUsers ? settings.operatorRole() : null,
                cors.toCorsConfiguration(),
                editor,
                stores.clock());
    }

    @Bean
    ActuatorPaths ratelimitActuatorPaths(ObjectProvider<PathMappedEndpoints> mapped, Environment environment) {
        // On a port of their own, no filter of ours stands before them, and the same paths here are the
        // application's.
        PathMappedEndpoints endpoints =
                ManagementPortType.get(environment) == ManagementPortType.SAME ? mapped.getIfAvailable() : null;

        // A health group's additional path, such as /livez, is on the application's port in either case.
        Stream<String> groups = mapped.stream()
                .flatMap(all -> all.getAdditionalPaths(WebServerNamespace.SERVER, EndpointId.of("health")).stream());
        return ActuatorPaths.of(Api.paths(endpoints, List.of("health")), groups, Api.paths(endpoints, Api.ALL));
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    DashboardEndpoint ratelimitDashboardEndpoint(
            ObjectProvider<PathMappedEndpoints> mapped, OperatorCalls calls, Environment environment) {
        return new DashboardEndpoint(mapped::getObject, calls, environment.getProperty("spring.application.name", ""));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class InMvc {

        @Bean
        MvcCalls ratelimitRequestBodies(ObjectProvider<PathMappedEndpoints> mapped, Identity identity) {
            return new MvcCalls(mapped::getIfAvailable, identity);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class InWebFlux {

        @Bean
        WebFluxCalls ratelimitOperatorFilter(
                ObjectProvider<PathMappedEndpoints> mapped,
                LimitedExchanges exchanges,
                Identity identity,
                Environment environment) {
            boolean ownPort = ManagementPortType.get(environment) == ManagementPortType.DIFFERENT;
            Supplier<ActuatorPaths> paths = SingletonSupplier.of(() ->
                    ActuatorPaths.of(Stream.empty(), Stream.empty(), Api.paths(mapped.getIfAvailable(), Api.ALL)));
            return new WebFluxCalls(paths, exchange -> exchanges.isManagementPort(exchange) == ownPort, identity);
        }
    }

    static final class OnControllers extends AnyNestedCondition {

        OnControllers() {
            super(ConfigurationPhase.PARSE_CONFIGURATION);
        }

        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
        @ConditionalOnClass(name = "org.springframework.web.servlet.DispatcherServlet")
        static final class Mvc {}

        @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
        static final class WebFlux {}
    }
}
