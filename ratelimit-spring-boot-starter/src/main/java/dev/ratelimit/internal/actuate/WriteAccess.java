package dev.ratelimit.internal.actuate;

import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvoker;
import org.springframework.boot.actuate.endpoint.invoke.OperationInvokerAdvisor;
import org.springframework.boot.actuate.endpoint.invoke.OperationParameters;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.cors.CorsConfiguration;

/**
 * Refuses a write by a user who is no operator, and one that a browser makes for another site. Both get this far when
 * a rule that was meant for the application's API, in Spring Security or in a CORS filter, covers the endpoints too.
 *
 * @param role null where the application alone decides who may write
 * @param trusted {@code management.endpoints.web.cors}, if it is set
 */
record WriteAccess(@Nullable String role, @Nullable CorsConfiguration trusted) implements OperationInvokerAdvisor {

    private static final String PAGE_COOKIE = "ratelimit-origin";

    @Override
    public OperationInvoker apply(
            EndpointId endpoint, OperationType type, OperationParameters parameters, OperationInvoker invoker) {
        if (type == OperationType.READ || !EndpointIds.API.contains(endpoint.toLowerCaseString())) {
            return invoker;
        }
        return context -> {
            String refusal = refusal();
            return refusal == null ? invoker.invoke(context) : Replies.error(HttpStatus.FORBIDDEN.value(), refusal);
        };
    }

    /** The role that the current user would need in order to write; null if they need no other. */
    public @Nullable String missingRole() {
        return role == null || OperatorCall.current().user().hasRole(role) ? null : role;
    }

    private @Nullable String refusal() {
        if (missingRole() != null) {
            return "A change needs the role " + role + ". The property ratelimit.operator-role names that role.";
        }
        return isForeign(OperatorCall.current())
                ? "Another site may not make this change, unless management.endpoints.web.cors names it."
                : null;
    }

    private boolean isForeign(OperatorCall call) {
        String origin = call.headers().apply(HttpHeaders.ORIGIN);
        // Browsers send this only to HTTPS and loopback addresses. Unlike Host, no proxy changes it.
        String site = call.headers().apply("Sec-Fetch-Site");
        boolean foreign = site != null ? site.endsWith("-site") : origin != null && !isOwn(origin, call);
        return foreign && (trusted == null || trusted.checkOrigin(origin) == null);
    }

    /**
     * A proxy may have replaced {@code Host}, so the dashboard also names its origin in a cookie. Another site cannot set
     * that, as it could {@code X-Forwarded-Host}.
     */
    private static boolean isOwn(String origin, OperatorCall call) {

        return origin.replaceFirst("^https?://", "")
                        .equalsIgnoreCase(call.headers().apply(HttpHeaders.HOST))
                || origin.equals(call.cookies().apply(PAGE_COOKIE));
    }
}
