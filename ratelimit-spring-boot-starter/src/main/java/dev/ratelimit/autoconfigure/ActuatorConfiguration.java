package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.actuate.CallHeaders;
import dev.ratelimit.internal.actuate.ClientsEndpoint;
import dev.ratelimit.internal.actuate.FleetViews;
import dev.ratelimit.internal.actuate.HandlerRules;
import dev.ratelimit.internal.actuate.KnownFields;
import dev.ratelimit.internal.actuate.RateLimitEndpoint;
import dev.ratelimit.internal.actuate.RateLimitMeters;
import dev.ratelimit.internal.actuate.RequestBodies;
import dev.ratelimit.internal.actuate.StoreStatus;
import dev.ratelimit.internal.actuate.WriteAccess;
import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.dashboard.DashboardEndpoint;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.fleet.Fleet;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.LiveWatcher;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.refresh.Refresher;
import dev.ratelimit.internal.servlet.ActuatorPaths;
import dev.ratelimit.internal.servlet.LimitedRequests;
import dev.ratelimit.internal.servlet.Stages;
import dev.ratelimit.internal.subscription.LookupHealth;
import io.micrometer.core.instrument.binder.MeterBinder;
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
import org.springframework.boot.health.autoconfigure.contributor.ConditionalOnEnabledHealthIndicator;
import org.springframework.boot.health.contributor.Health;
import org.springframework.boot.health.contributor.HealthIndicator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.web.servlet.DispatcherServlet;
import org.springframework.web.servlet.mvc.method.annotation.RequestMappingHandlerMapping;

/** Endpoints, meters and health, each where the application has what it needs. */
@Configuration(proxyBeanMethods = false)
class ActuatorConfiguration {

    @Bean
    StoreStatus ratelimitStoreStatus(
            Settings settings, Stores stores, LiveWatcher watcher, LookupHealth lookups, LivePolicy policy) {
        return new StoreStatus(stores.backend().name(), settings.enabled(), stores.shared(), watcher, lookups, policy);
    }

    @Configuration(proxyBeanMethods = false)
    @ConditionalOnWebApplication(type = ConditionalOnWebApplication.Type.SERVLET)
    @ConditionalOnClass({ConditionalOnAvailableEndpoint.class, DispatcherServlet.class})
    static class Endpoints {

        @Bean
        @ConditionalOnAvailableEndpoint
        RateLimitEndpoint ratelimitEndpoint(
                LivePolicy policy,
                LiveEditor editor,
                DecisionCounters counters,
                StoreStatus store,
                FleetViews fleet,
                LimitedRequests requests,
                Declarations declarations,
                ObjectProvider<RequestMappingHandlerMapping> mappings,
                ObjectProvider<Refresher> refresher,
                Stores stores) {
            HandlerRules annotations = new HandlerRules(mappings::stream, declarations);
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
                DecisionCounters counters,
                FleetViews fleet,
                Stores stores,
                Pauses pauses) {
            return new ClientsEndpoint(
                    policy, editor, callers, stores.buckets(), pauses, counters, fleet, stores.clock());
        }

        @Bean
        FleetViews ratelimitFleetViews(Settings settings, Fleet fleet) {
            return new FleetViews(settings.fleet().enabled() ? fleet : null);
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
                    .flatMap(
                            all -> all.getAdditionalPaths(WebServerNamespace.SERVER, EndpointId.of("health")).stream());
            Stream<String> controls = Stream.concat(KnownFields.ENDPOINTS.stream(), Stream.of(DashboardEndpoint.ID));
            return ActuatorPaths.of(path.apply("health"), groups, controls.flatMap(path));
        }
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
