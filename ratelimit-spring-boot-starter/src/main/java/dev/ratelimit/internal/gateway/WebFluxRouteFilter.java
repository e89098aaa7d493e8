package dev.ratelimit.internal.gateway;

import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.internal.webflux.LimitedExchanges;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.aot.hint.annotation.RegisterReflectionForBinding;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.config.GatewayProperties;
import org.springframework.cloud.gateway.filter.FilterDefinition;
import org.springframework.cloud.gateway.filter.GatewayFilter;
import org.springframework.cloud.gateway.filter.GatewayFilterChain;
import org.springframework.cloud.gateway.filter.factory.AbstractGatewayFilterFactory;
import org.springframework.cloud.gateway.route.Route;
import org.springframework.cloud.gateway.support.ServerWebExchangeUtils;
import org.springframework.core.env.Environment;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** The filter for the WebFlux server. */
@RegisterReflectionForBinding(WebFluxRouteFilter.Config.class)
final class WebFluxRouteFilter extends AbstractGatewayFilterFactory<WebFluxRouteFilter.Config> {

    private final LimitedExchanges exchanges;

    /** Gateway binds the filter's arguments to this. */
    public record Config(List<String> rules) {}

    WebFluxRouteFilter(LimitedExchanges exchanges) {
        super(Config.class);
        this.exchanges = exchanges;
    }

    @Override
    public String name() {
        return RouteRules.FILTER;
    }

    @Override
    public ShortcutType shortcutType() {
        return ShortcutType.GATHER_LIST;
    }

    @Override
    public List<String> shortcutFieldOrder() {
        return List.of("rules");
    }

    @Override
    public GatewayFilter apply(Config config) {
        return new Applied(new RouteRules(config.rules()), exchanges);
    }

    static Stream<Setting> namesIn(Environment environment) {
        GatewayProperties gateway =
                Binder.get(environment).bindOrCreate(GatewayProperties.PREFIX, GatewayProperties.class);
        return Stream.concat(
                namesIn(null, gateway.getDefaultFilters()),
                gateway.getRoutes().stream().flatMap(route -> namesIn(route.getId(), route.getFilters())));
    }

    private static Stream<Setting> namesIn(@Nullable String route, List<FilterDefinition> filters) {
        return filters.stream().flatMap(filter -> RouteRules.namedBy(route, filter.getName(), filter.getArgs()));
    }

    private record Applied(RouteRules named, LimitedExchanges exchanges) implements GatewayFilter {

        /** A refusal is an answer and no error, or one caller's flood would open a circuit breaker for all. */
        @Override
        public Mono<Void> filter(ServerWebExchange exchange, GatewayFilterChain chain) {
            Route route = exchange.getRequiredAttribute(ServerWebExchangeUtils.GATEWAY_ROUTE_ATTR);
            return exchanges.atRoute(
                    exchange,
                    request -> named.metBy(
                            request, route.getId(), () -> ServerWebExchangeUtils.getUriTemplateVariables(exchange)),
                    chain::filter);
        }

        /** Gateway's actuator lists a route's filters by this. */
        @Override
        public String toString() {
            return RouteRules.FILTER + "=" + String.join(",", named.names());
        }
    }
}
