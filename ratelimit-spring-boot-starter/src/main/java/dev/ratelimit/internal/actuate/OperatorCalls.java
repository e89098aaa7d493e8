package dev.ratelimit.internal.actuate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.time.Clock;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.InvocationContext;
import org.springframework.boot.actuate.endpoint.OperationArgumentResolver;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.SecurityContext;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.boot.actuate.endpoint.web.WebEndpointResponse;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.util.StringUtils;
import org.springframework.web.cors.CorsConfiguration;

/**
 * Goes around every operation of the endpoints. It checks the call, gives the operation its {@link Exchange} or its
 * {@link Write}, and turns a failure into a status and a body that names the cause.
 *
 * @param instance gives this instance's id
 * @param role the one that a write needs; null where the application alone decides who may write
 * @param trusted {@code management.endpoints.web.cors}, if it is set
 */
record OperatorCalls(
        Source source,
        Supplier<String> instance,
        @Nullable String role,
        @Nullable CorsConfiguration trusted,
        LiveEditor editor,
        Clock clock)
        implements OperationInvokerAdvisor {

    // Keeps a client's id out of the URL, and so out of access logs.
    private static final String CLIENT = "X-RateLimit-Client";
    // Picks one instance from behind a load balancer: every other answers 409, and the caller tries again.
    private static final String INSTANCE = "X-RateLimit-Instance";
    private static final String PAGE_COOKIE = "ratelimit-origin";

    /**
     * The HTTP call behind an operation. Boot passes an operation neither its request nor its response.
     *
     * @param reply sets a header of the response
     * @param csrf gives the header and the token that Spring Security wants with each write, or null
     */
    record Exchange(
            Function<String, @Nullable String> headers,
            Function<String, @Nullable String> cookies,
            BiConsumer<String, String> reply,
            Identity user,
            Supplier<@Nullable View> csrf) {}

    /** Spring MVC or WebFlux. */
    interface Source {

        /** May take the exchange out of the operation's arguments. */
        @Nullable
        Exchange find(Map<String, Object> arguments);
    }

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        String id = endpoint.toLowerCaseString();
        return !Api.ALL.contains(id)
                ? invoker
                : context -> {
                    try {
                        return invoker.invoke(prepare(id, type, context));
                    } catch (Api.Refused e) {
                        return error(e.status, e.getMessage());
                    } catch (InvalidSettingException e) {
                        return error(HttpStatus.BAD_REQUEST, e.getMessage());

                    } catch (StoreException e) {
                        return error(
                                HttpStatus.SERVICE_UNAVAILABLE,
                                Api.explain(e) + " A change that was already sent may still land.");
                    }
                };
    }

    /** The role that this user would need in order to write; null if they need no other. */
    @Nullable
    String missingRole(Exchange exchange) {
        return role == null || exchange.user.hasRole(role) ? null : role;
    }

    private InvocationContext prepare(String endpoint, OperationType type, InvocationContext context) {
        Map<String, Object> arguments = new HashMap<>(context.getArguments());
        Exchange exchange = source.find(arguments);
        if (exchange == null) {
            // Without its request, nothing could be checked.
            throw new Api.Refused(HttpStatus.FORBIDDEN, "Call this under management.endpoints.web.base-path.");
        }
        if (type != OperationType.READ) {
            checkAccess(exchange);
        }
        if (Api.IN_JSON.contains(endpoint)) {
            followHeaders(exchange, arguments);
        }
        SecurityContext security = Objects.requireNonNull(context.resolveArgument(SecurityContext.class));
        return new InvocationContext(
                security,
                arguments,
                OperationArgumentResolver.of(Exchange.class, () -> exchange),
                OperationArgumentResolver.of(
                        Write.class, () -> new Write(arguments, security.getPrincipal(), editor, clock)));
    }

    /**
     * A user who is no operator gets this far, and so does a browser that writes for another site, when a rule that was
     * meant for the application's API, in Spring Security or in a CORS filter, covers the endpoints too.
     */
    private void checkAccess(Exchange exchange) {
        if (missingRole(exchange) != null) {
            throw new Api.Refused(
                    HttpStatus.FORBIDDEN,
                    "A change needs the role " + role + ". The property ratelimit.operator-role names that role.");
        }
        String origin = exchange.headers.apply(HttpHeaders.ORIGIN);
        // Browsers send this only to HTTPS and loopback addresses. Unlike Host, no proxy changes it.
        String site = exchange.headers.apply("Sec-Fetch-Site");
        boolean foreign = site != null ? site.endsWith("-site") : origin != null && !isOwn(origin, exchange);
        if (foreign && (trusted == null || trusted.checkOrigin(origin) == null)) {
            throw new Api.Refused(
                    HttpStatus.FORBIDDEN,
                    "Another site may not make this change, unless management.endpoints.web.cors names it.");
        }
    }

    /**
     * A proxy may have replaced {@code Host}, so the dashboard also names its origin in a cookie. Another site cannot
     * set that, as it could {@code X-Forwarded-Host}.
     */
    private static boolean isOwn(String origin, Exchange exchange) {
        return origin.replaceFirst("^https?://", "").equalsIgnoreCase(exchange.headers.apply(HttpHeaders.HOST))
                || origin.equals(exchange.cookies.apply(PAGE_COOKIE));
    }

    private void followHeaders(Exchange exchange, Map<String, Object> arguments) {
        String id = instance.get();
        exchange.reply.accept(INSTANCE, id);
        // With these headers, one URL has many answers.
        exchange.reply.accept(HttpHeaders.CACHE_CONTROL, "no-store");
        String wanted = exchange.headers.apply(INSTANCE);
        if (wanted != null && !wanted.equals(id)) {
            throw new Api.Refused(HttpStatus.CONFLICT, "This is the instance " + id + ". Nothing was changed.");
        }
        String client = exchange.headers.apply(CLIENT);
        try {
            if (client != null && "".equals(arguments.get("client"))) {
                arguments.put("client", StringUtils.uriDecode(client, UTF_8));
            }
        } catch (IllegalArgumentException malformed) {
            throw new Api.Refused(HttpStatus.BAD_REQUEST, "The header " + CLIENT + " must be percent-encoded.");
        }
    }

    private static WebEndpointResponse<View> error(HttpStatus status, @Nullable String message) {
        return new WebEndpointResponse<>(View.of("error", message), status.value());
    }
}
