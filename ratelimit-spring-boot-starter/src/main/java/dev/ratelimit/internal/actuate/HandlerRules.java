package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.aspect.Declarations;
import dev.ratelimit.internal.http.HandlerRoutes;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.http.server.PathContainer;
import org.springframework.web.util.pattern.PathPattern;

/** Finds the annotations of the handler that a path and method lead to, without a request. */
record HandlerRules(HandlerRoutes routes, Declarations declarations) {

    /** Where handlers differ only in parameters, headers or media types, the rules of them all. */
    Stream<String> ruleIds(PathContainer path, String method) {
        List<HandlerRoutes.Route> taking =
                routes.current().filter(route -> route.takes(method, path)).toList();
        return taking.stream()
                .filter(route -> PathPattern.SPECIFICITY_COMPARATOR.compare(
                                route.pattern(), taking.get(0).pattern())
                        == 0)
                .flatMap(route -> declarations.ruleIds(
                        route.handler().getMethod(), route.handler().getBeanType()));
    }
}
