package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.http.Requests;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.refresh.Refresher;
import dev.ratelimit.internal.http.ActuatorPaths;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.actuate.autoconfigure.endpoint.condition.ConditionalOnAvailableEndpoint;
import org.springframework.boot.actuate.autoconfigure.endpoint.web.CorsEndpointProperties;
import org.springframework.boot.actuate.autoconfigure.web.server.ManagementPortType;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.boot.actuate.endpoint.web.WebServerNamespace;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnWebApplication;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.web.servlet.DispatcherServlet;

/** The endpoints and the dashboard, where the application has the actuator and Spring MVC. */
@Configuration(proxyBeanMethods = false)
@ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
@ConditionalOnClass({ConditionalOnAvailableEndpoint.class, DispatcherServlet.class})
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
            LivePolicy policy, LiveEditor editor, Callers callers, FleetViews fleet, Stores stores, Pauses pauses) {
        return new ClientsEndpoint(policy, editor, callers, stores.buckets(), pauses, fleet, stores.clock());
    }

    @Bean
    FleetViews ratelimitFleetViews(Settings settings, Fleet fleet) {
        return new FleetViews(fleet, settings.fleet().enabled());
    }

    @Bean
    KnownFields ratelimitKnownFields() {
        return new KnownFields();
    }

    @Bean
    CallHeaders ratelimitCallHeaders(ObjectProvider<Fleet> fleet) {
        return new CallHeaders(() -> fleet.getObject().id());
    }

    @Bean
    WriteAccess ratelimitWriteAccess(Settings settings, Stages stages, Identity identity, Environment environment) {
        // On a port of their own, the application's users do not reach the endpoints.
        boolean amongUsers = stages.secured() && ManagementPortType.get(environment) == ManagementPortType.SAME;
        return new WriteAccess(
                amongUsers ? settings.operatorRole() : null,
                identity,
                Binder.get(environment)
                        .bindOrCreate("management.endpoints.web.cors", CorsEndpointProperties.class)
                        .toCorsConfiguration());
    }

    @Bean
    RequestBodies ratelimitRequestBodies(ObjectProvider<PathMappedEndpoints> mapped) {
        return new RequestBodies(mapped::getIfAvailable);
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
        Stream<String> controls = Stream.concat(EndpointIds.API.stream(), Stream.of(EndpointIds.DASHBOARD));
        return ActuatorPaths.of(path.apply("health"), groups, controls.flatMap(path));
    }

    @Bean
    @ConditionalOnAvailableEndpoint
    DashboardEndpoint ratelimitDashboardEndpoint(
            ObjectProvider<PathMappedEndpoints> mapped, WriteAccess access, Environment environment) {
        return new DashboardEndpoint(mapped::getObject, access, environment.getProperty("spring.application.name", ""));
    }
}
