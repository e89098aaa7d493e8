package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.actuate.OperatorCalls.Exchange;
import dev.ratelimit.internal.caller.Identity;
import jakarta.servlet.http.Cookie;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Type;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.core.MethodParameter;
import org.springframework.core.Ordered;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpInputMessage;
import org.springframework.http.MediaType;
import org.springframework.http.converter.HttpMessageConverter;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.web.bind.annotation.ControllerAdvice;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.servlet.HandlerExceptionResolver;
import org.springframework.web.servlet.HandlerMapping;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.RequestBodyAdviceAdapter;
import org.springframework.web.util.WebUtils;

/**
 * Operators' calls in Spring MVC. It finds the call on its thread, refuses a body that is too large, and names the
 * cause when Boot cannot read one. It is controller advice because that, unlike a filter, also applies on a management
 * port.
 */
@ControllerAdvice(basePackages = "org.springframework.boot")
final class MvcCalls extends RequestBodyAdviceAdapter
        implements OperatorCalls.Source, HandlerExceptionResolver, Ordered {

    private static final String CSRF = "org.springframework.security.web.csrf.CsrfToken";
    private static final int LARGEST_KB = 512;
    private static final int MOST_DISCARDED_KB = 32 * 1024;
    private static final String TOO_LARGE = "The body is too large. It can be at most " + LARGEST_KB + " KB.";

    private final Supplier<@Nullable PathMappedEndpoints> endpoints;
    private final Identity user;

    private static final class TooLarge extends RuntimeException {
        private static final long serialVersionUID = 1;
    }

    private record ReadBody(HttpHeaders getHeaders, InputStream getBody) implements HttpInputMessage {}

    MvcCalls(Supplier<@Nullable PathMappedEndpoints> endpoints, Identity user) {
        this.endpoints = endpoints;
        this.user = user;
    }

    @Override
    public Exchange find(Map<String, Object> arguments) {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            // Something other than Spring MVC serves the endpoints.
            return new Exchange(name -> null, name -> null, (name, value) -> {}, user, () -> null);
        }
        HttpServletRequest request = attributes.getRequest();
        return new Exchange(
                request::getHeader,
                name -> Optional.ofNullable(WebUtils.getCookie(request, name))
                        .map(Cookie::getValue)
                        .orElse(null),
                Objects.requireNonNull(attributes.getResponse())::setHeader,
                user,
                // Spring Security's class is loaded only where there is a token.
                () -> request.getAttribute(CSRF) instanceof CsrfToken token
                        ? View.of("header", token.getHeaderName()).with("token", token.getToken())
                        : null);
    }

    @Override
    public boolean supports(MethodParameter parameter, Type type, Class<? extends HttpMessageConverter<?>> converter) {
        RequestAttributes request = RequestContextHolder.getRequestAttributes();
        return request != null
                && isOurs(request.getAttribute(
                        HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE, RequestAttributes.SCOPE_REQUEST));
    }

    @Override
    public HttpInputMessage beforeBodyRead(
            HttpInputMessage message,
            MethodParameter parameter,
            Type type,
            Class<? extends HttpMessageConverter<?>> converter)
            throws IOException {
        InputStream body = message.getBody();
        byte[] bytes = body.readNBytes(LARGEST_KB * 1024);
        if (body.read() < 0) {
            return new ReadBody(message.getHeaders(), new ByteArrayInputStream(bytes));
        }
        // If much is left unread, the server resets the connection and the caller never sees the reason.
        int discardedKb = 0;
        while (discardedKb < MOST_DISCARDED_KB && body.readNBytes(bytes, 0, bytes.length) > 0) {
            discardedKb += LARGEST_KB;
        }
        throw new TooLarge();
    }

    @Override
    public @Nullable ModelAndView resolveException(
            HttpServletRequest request, HttpServletResponse response, @Nullable Object handler, Exception failure) {
        if (failure instanceof TooLarge) {
            return refuse(response, HttpServletResponse.SC_REQUEST_ENTITY_TOO_LARGE, TOO_LARGE);
        }
        return failure instanceof HttpMessageNotReadableException
                        && isOurs(request.getAttribute(HandlerMapping.BEST_MATCHING_PATTERN_ATTRIBUTE))
                ? refuse(response, HttpServletResponse.SC_BAD_REQUEST, Api.NOT_FLAT)
                : null;
    }

    /** Ahead of the application's handlers, one of which may turn every exception into a 500. */
    @Override
    public int getOrder() {
        return Ordered.HIGHEST_PRECEDENCE + 1;
    }

    private static @Nullable ModelAndView refuse(HttpServletResponse response, int status, String error) {
        response.setStatus(status);
        response.setContentType(MediaType.APPLICATION_JSON_VALUE);
        try {
            response.getOutputStream().write(("{\"error\":\"" + error + "\"}").getBytes(UTF_8));
        } catch (IOException callerLeft) {
            return null;
        }
        return new ModelAndView();
    }

    private boolean isOurs(@Nullable Object route) {
        return Api.paths(endpoints.get(), Api.IN_JSON).anyMatch(path -> (route + "/").startsWith(path + "/"));
    }
}
