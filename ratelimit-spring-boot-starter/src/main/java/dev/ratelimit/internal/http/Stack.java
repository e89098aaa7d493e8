package dev.ratelimit.internal.http;

import dev.ratelimit.reactive.ReactiveClientResolver;
import dev.ratelimit.reactive.ReactiveKeyResolver;
import dev.ratelimit.reactive.ReactiveRejectionWriter;
import dev.ratelimit.web.ClientResolver;
import dev.ratelimit.web.KeyResolver;
import dev.ratelimit.web.RejectionWriter;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.springframework.beans.factory.ListableBeanFactory;

/**
 * What Servlet and WebFlux each call the same things.
 *
 * @param conversions the name of the bean that converts a handler's arguments
 * @param prefixes the properties that put something before the paths that controllers see
 */
public record Stack(Class<?> clients, Class<?> keys, Class<?> writer, String conversions, List<String> prefixes) {

    public static final Stack SERVLET = new Stack(
            ClientResolver.class,
            KeyResolver.class,
            RejectionWriter.class,
            "mvcConversionService",
            List.of("server.servlet.context-path", "spring.mvc.servlet.path"));

    public static final Stack WEBFLUX = new Stack(
            ReactiveClientResolver.class,
            ReactiveKeyResolver.class,
            ReactiveRejectionWriter.class,
            "webFluxConversionService",
            List.of("spring.webflux.base-path"));

    /** Whether the application has this kind of bean, for either stack. */
    public static boolean has(Function<Stack, Class<?>> kind, ListableBeanFactory beans) {
        return Stream.of(SERVLET, WEBFLUX)
                .map(kind)
                .anyMatch(type -> beans.getBeanNamesForType(type, true, false).length > 0);
    }
}
