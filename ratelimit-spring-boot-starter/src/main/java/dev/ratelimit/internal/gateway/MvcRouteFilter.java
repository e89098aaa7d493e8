package dev.ratelimit.internal.gateway;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.servlet.LimitedRequests;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.aot.hint.annotation.Reflective;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cloud.gateway.server.mvc.common.MvcUtils;
import org.springframework.cloud.gateway.server.mvc.common.Shortcut;
import org.springframework.cloud.gateway.server.mvc.config.GatewayMvcProperties;
import org.springframework.cloud.gateway.server.mvc.filter.SimpleFilterSupplier;
import org.springframework.cloud.gateway.server.mvc.handler.GatewayServerResponse;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpStatus;
import org.springframework.web.servlet.function.HandlerFilterFunction;
import org.springframework.web.servlet.function.ServerResponse;

/** The filter for the MVC server, which finds it by the name of a static method. */
public final class MvcRouteFilter extends SimpleFilterSupplier {

    MvcRouteFilter() {
        super(MvcRouteFilter.class);
    }

    @Reflective
    @Shortcut(type = Shortcut.Type.LIST)
    public static HandlerFilterFunction<ServerResponse, ServerResponse> rateLimited(String... rules) {
        RouteRules named = new RouteRules(List.of(rules));
        return (request, next) -> {
            String route =
                    request.attribute(MvcUtils.GATEWAY_ROUTE_ID_ATTR).orElse("").toString();
            Decision refusal = LimitedRequests.atRoute(
                    request.servletRequest(),
                    limited -> named.metBy(limited, route, () -> MvcUtils.getUriTemplateVariables(request)));
            return refusal == null ? next.handle(request) : refuse(refusal);
        };
    }

    static Stream<Setting> namesIn(Environment environment) {
        GatewayMvcProperties gateway =
                Binder.get(environment).bindOrCreate(GatewayMvcProperties.PREFIX, GatewayMvcProperties.class);
        return Stream.concat(gateway.getRoutes().stream(), gateway.getRoutesMap().values().stream())
                .flatMap(route -> route.getFilters().stream()
                        .flatMap(filter -> RouteRules.namedBy(route.getId(), filter.getName(), filter.getArgs())));
    }

    /** Thrown only once it is past the route's other filters, or one caller's flood would open a circuit breaker for all. */
    private static ServerResponse refuse(Decision refusal) {
        return GatewayServerResponse.status(HttpStatus.TOO_MANY_REQUESTS).build((request, response) -> {
            throw new RateLimitExceededException(refusal);
        });
    }
}
