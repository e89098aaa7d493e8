package dev.ratelimit.internal.servlet.response;

import dev.ratelimit.internal.route.RequestPaths;
import dev.ratelimit.internal.route.Routes;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.springframework.http.server.PathContainer;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.servlet.mvc.condition.RequestMethodsRequestCondition;
import org.springframework.web.servlet.mvc.method.RequestMappingInfo;
import org.springframework.web.servlet.mvc.method.RequestMappingInfoHandlerMapping;
import org.springframework.web.util.pattern.PathPattern;

/**
 * Finds the pattern of the controller method that a refused request was on its way to. Spring MVC is not asked, because
 * its look-up may read the body, make beans and start a session.
 */
public final class HandlerRoutes {

    private static final Pattern WHOLE_SEGMENTS = Pattern.compile("(?:/(?:\\{\\*?\\w+}|\\*\\*?|[^/{*?]*+))*+");

    private final List<Route> routes;

    /** A pattern with more than whole-segment wildcards can backtrack, so it is matched with a bound on the work. */
    public record Route(
            PathPattern pattern, boolean simple, RequestMethodsRequestCondition methods, HandlerMethod handler) {
        public boolean takes(HttpServletRequest request, PathContainer path) {
            return (simple ? pattern.matches(path) : Routes.reaches(pattern, path))
                    && methods.getMatchingCondition(request) != null;
        }
    }

    public HandlerRoutes(Stream<RequestMappingInfoHandlerMapping> mappings) {
        routes = mappings.flatMap(mapping -> mapping.getHandlerMethods().entrySet().stream())
                .flatMap(entry -> routes(entry.getKey(), entry.getValue()))
                .sorted(Comparator.comparing(Route::pattern))
                .toList();
    }

    /** The most specific first. */
    public List<Route> all() {
        return routes;
    }

    public Optional<String> find(HttpServletRequest request) {
        if (RequestPaths.goesToAnotherServlet(request)) {
            return Optional.empty();
        }
        PathContainer path = RequestPaths.of(request);
        return routes.stream()
                .filter(route -> route.takes(request, path))
                .findFirst()
                .map(route -> route.pattern().getPatternString());
    }

    private static Stream<Route> routes(RequestMappingInfo mapping, HandlerMethod handler) {
        return Stream.ofNullable(mapping.getPathPatternsCondition())
                .flatMap(condition -> condition.getPatterns().stream())
                .map(pattern -> new Route(
                        pattern,
                        WHOLE_SEGMENTS.matcher(pattern.getPatternString()).matches(),
                        mapping.getMethodsCondition(),
                        handler));
    }
}
