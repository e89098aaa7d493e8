package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.http.ActuatorPaths;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.refresh.Refresher;
import dev.ratelimit.internal.webflux.LimitedExchanges;
import java.util.function.Function;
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
import org.springframework.core.annotation.Order;
import org.springframework.core.env.Environment;
import org.springframework.util.function.SingletonSupplier;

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
            ObjectProvider<Refresher> refresher,
            Stores stores) {
        HandlerRules annotations = new HandlerRules(handlers, declarations);
        return new RateLimitEndpoint(
                policy,
                editor,
                counters,
                store,
                fleet,
                (path, method) -> Stream.concat(
                                requests.routes().match(path, method).stream()
                                        .map(match -> match.rule().id()),
                                annotations.ruleIds(path, method))
                        .collect(Collectors.toSet()),
                () -> refresher.stream().findAny().flatMap(Refresher::latest),
                stores.clock());
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    ClientsEndpoint ratelimitClientsEndpoint(
            LivePolicy policy,
            LiveEditor editor,
            Callers callers,
            FleetViews fleet,
            Stores stores,
            Pauses pauses,
            Settings settings) {
        return new ClientsEndpoint(
                policy, editor, callers, stores.buckets(), pauses, fleet, settings.addresses(), stores.clock());
    }

    @Bean
    FleetViews ratelimitFleetViews(Settings settings, Fleet fleet) {
        return new FleetViews(fleet, settings.fleet().enabled());
    }

    @Bean
    @Order(0)
    KnownFields ratelimitKnownFields() {
        return new KnownFields();
    }

    @Bean
    @Order(1)
    CallHeaders ratelimitCallHeaders(ObjectProvider<Fleet> fleet) {
        return new CallHeaders(() -> fleet.getObject().id());
    }

    @Bean
    @Order(2)
    WriteAccess ratelimitWriteAccess(Settings settings, Stages stages, Environment environment) {
        // On a port of their own, the application's users do not reach the endpoints.
        boolean amongUsers = stages.secured() && ManagementPortType.get(environment) == ManagementPortType.SAME;
        return new WriteAccess(
                amongUsers ? settings.operatorRole() : null,
                Binder.get(environment)
                        .bindOrCreate("management.endpoints.web.cors", CorsEndpointProperties.class)
                        .toCorsConfiguration());
    }

    @Bean
    ActuatorPaths ratelimitActuatorPaths(ObjectProvider<PathMappedEndpoints> mapped, Environment environment) {
        // On a port of their own, no filter of ours stands before them, and the same paths here are the
        // application's.
        PathMappedEndpoints endpoints =
                ManagementPortType.get(environment) == ManagementPortType.SAME ? mapped.getIfAvailable() : null;
        Function<String, Stream<String>> path =
                id -> Stream.ofNullable(endpoints == null ? null : endpoints.getPath(EndpointId.of(id)));
        // A health group's additional path, such as /livez, is on the application's port in either case.
        Stream<String> groups = mapped.stream()
                .flatMap(all -> all.getAdditionalPaths(WebServerNamespace.SERVER, EndpointId.of("health")).stream());
        return ActuatorPaths.of(
                path.apply("health"), groups, EndpointIds.ALL.stream().flatMap(path));
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    DashboardEndpoint ratelimitDashboardEndpoint(
            ObjectProvider<PathMappedEndpoints> mapped, WriteAccess access, Environment environment) {
        return new DashboardEndpoint(mapped::getObject, access, environment.getProperty("spring.application.name", ""));
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    static class InMvc {

        @Bean
        OperatorCall.Advisor ratelimitOperatorCalls(Identity identity) {
            return new OperatorCall.Advisor(arguments -> ServletOperatorCalls.find(identity));
        }

        @Bean
        RequestBodies ratelimitRequestBodies(ObjectProvider<PathMappedEndpoints> mapped) {
            return new RequestBodies(mapped::getIfAvailable);
        }
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.REACTIVE)
    static class InWebFlux {

        @Bean
        OperatorCall.Advisor ratelimitOperatorCalls(ReactiveOperatorCalls calls) {
            return new OperatorCall.Advisor(calls::takeFrom);
        }

        @Bean
        ReactiveOperatorCalls ratelimitOperatorFilter(
                ObjectProvider<PathMappedEndpoints> mapped,
                LimitedExchanges exchanges,
                Identity identity,
                Environment environment) {
            boolean ownPort = ManagementPortType.get(environment) == ManagementPortType.DIFFERENT;
            Supplier<ActuatorPaths> paths = SingletonSupplier.of(() -> ActuatorPaths.of(
                    Stream.empty(),
                    Stream.empty(),
                    mapped.stream()
                            .flatMap(all -> EndpointIds.ALL.stream()
                                    .flatMap(id -> Stream.ofNullable(all.getPath(EndpointId.of(id)))))));
            return new ReactiveOperatorCalls(
                    paths, exchange -> exchanges.isManagementPort(exchange) == ownPort, identity);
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
