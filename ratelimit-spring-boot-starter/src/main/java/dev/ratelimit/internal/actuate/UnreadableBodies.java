package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.core.Ordered;
import org.springframework.http.MediaType;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.ModelAndView;

/** Names the cause when Boot cannot read a body for this starter's endpoints. Its own 400 names none. */
public final class UnreadableBodies implements HandlerExceptionResolver, Ordered {

    private static final String BODY =
            "{\"error\":\"The body is not a flat JSON object. Write a list as one string, separated by commas, "
                    + "and plans as paid=50/s;free=10/s.\"}";

    private final Supplier<@Nullable PathMappedEndpoints> endpoints;

    public UnreadableBodies(Supplier<@Nullable PathMappedEndpoints> endpoints) {
        this.endpoints = endpoints;
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception failure) {
        if (!(failure instanceof HttpMessageNotReadableException) || !isOurs(request)) {
            return null;
        }
        response.setStatus(HttpServletResponse.SC_BAD_REQUEST);
        response.setContentType(MediaType.APPLICATION_JSON_VALUE);
        try {
            response.getOutputStream().write(BODY.getBytes(UTF_8));
        } catch (IOException callerLeft) {
            return null;
        }
        return new ModelAndView();
    }

    /** Ahead of the application's handlers, one of which may turn every exception into a 500. */
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE + 1;
    }

    private boolean isOurs(HttpServletRequest request) {
        PathMappedEndpoints mapped = endpoints.get();
        String route = request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE) + "/";
        return mapped != null
                && KnownFields.ENDPOINTS.stream()
                        .map(id -> mapped.getPath(EndpointId.of(id)))
                        .filter(Objects::nonNull)
                        .anyMatch(path -> route.startsWith(path + "/"));
    }
}
