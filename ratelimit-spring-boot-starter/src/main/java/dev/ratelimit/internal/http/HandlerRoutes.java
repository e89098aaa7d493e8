package dev.ratelimit.internal.http;

import dev.ratelimit.internal.route.Patterns;
import java.lang.reflect.Method;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.springframework.aop.support.AopUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.http.server.PathContainer;
import org.springframework.util.function.SingletonSupplier;
import org.springframework.web.bind.annotation.RequestMethod;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.util.pattern.PathPattern;

/**
 * The application's controller methods, for a request that has not reached one. Spring is not asked, because its look-up
 * may read the body, make beans and start a session.
 */
public final class HandlerRoutes {

    /** For applications without Spring's controllers. */
    public static final HandlerRoutes NONE = new HandlerRoutes(Stream::empty);

    private final Supplier<Stream<Route>> mapped;
    private final Supplier<List<Route>> routes;

    /** A pattern can backtrack, so {@code paths} matches it with a bound on the work. */
    public record Route(
            PathPattern pattern, Predicate<PathContainer> paths, Set<RequestMethod> methods, HandlerMethod handler) {

        public Route(PathPattern pattern, Set<RequestMethod> methods, HandlerMethod handler) {
            this(pattern, Patterns.reaching(pattern), methods, handler);
        }

        public boolean takes(String method, PathContainer path) {
            return (methods.isEmpty()
                            || methods.contains(RequestMethod.resolve(method))
                            || (method.equals("HEAD") && methods.contains(RequestMethod.GET)))
                    && paths.test(path);
        }
    }

    public HandlerRoutes(Supplier<Stream<Route>> mapped) {
        this.mapped = mapped;
        routes = SingletonSupplier.of(() -> current().toList());
    }

    public static HandlerRoutes in(BeanFactory beans) {
        return beans.getBeanProvider(HandlerRoutes.class).getIfAvailable(() -> NONE);
    }

    /** Whether this method of that class is what runs when the handler is called. */
    public static boolean runs(HandlerMethod handler, Method method, Class<?> targetClass) {
        return handler.getMethod().getDeclaringClass().isAssignableFrom(targetClass)
                && AopUtils.getMostSpecificMethod(handler.getMethod(), targetClass)
                        .equals(method);
    }

    /** The most specific first, with any that have been added since the first request. */
    public Stream<Route> current() {
        return mapped.get().sorted(Comparator.comparing(Route::pattern));
    }

    /** The pattern of the method that a request is on its way to. */
    public Optional<String> find(String method, PathContainer path) {
        return all().stream()
                .filter(route -> route.takes(method, path))
                .findFirst()
                .map(route -> route.pattern().getPatternString());
    }

    /** Whether the application has controllers, and none of them serves a path that begins like this. */
    boolean allOutside(String prefix) {
        List<String> own = all().stream()
                .filter(route -> !route.handler().getBeanType().getName().matches("org\\.spring(framework|doc)\\..*"))
                .map(route -> route.pattern().getPatternString())
                .toList();
        return !own.isEmpty()
                && own.stream().noneMatch(path -> (path + "/").startsWith(prefix + "/") || path.matches("/[*{].*"));
    }

    List<Route> all() {
        return routes.get();
    }
}
