package dev.ratelimit.internal.dashboard;

import dev.ratelimit.internal.actuate.CallHeaders;
import dev.ratelimit.internal.actuate.KnownFields;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.actuate.endpoint.EndpointId;
import org.springframework.boot.actuate.endpoint.OperationResponseBody;
import org.springframework.boot.actuate.endpoint.OperationType;
import org.springframework.boot.actuate.endpoint.web.ExposableWebEndpoint;
import org.springframework.boot.actuate.endpoint.web.PathMappedEndpoints;
import org.springframework.security.web.csrf.CsrfToken;
import org.springframework.util.StringUtils;

/**
 * What the page needs before it can call the endpoints.
 *
 * @param endpoints those that are exposed, by id
 * @param missingRole what this user lacks in order to write, if anything
 * @param csrf null unless Spring Security wants a token with each write
 */
record PageSettings(
        String application,
        Map<String, Exposed> endpoints,
        @Nullable String missingRole,
        @Nullable Csrf csrf) implements OperationResponseBody {

    private static final String CSRF_ATTRIBUTE = "org.springframework.security.web.csrf.CsrfToken";

    /** {@code url} is relative to the page's files. */
    record Exposed(String url, boolean writable) {}

    record Csrf(String header, String token) {

        /** Apart from its caller, so that Spring Security's class is loaded only where it is there. */
        static Csrf of(Object attribute) {
            CsrfToken token = (CsrfToken) attribute;
            return new Csrf(token.getHeaderName(), token.getToken());
        }
    }

    static PageSettings of(
            String application, PathMappedEndpoints mapped, String pagePath, @Nullable String missingRole) {
        String toBasePath = "../".repeat(StringUtils.tokenizeToStringArray(pagePath, "/").length);
        Map<String, Exposed> endpoints = new TreeMap<>();
        for (String id : KnownFields.ENDPOINTS) {
            if (mapped.getEndpoint(EndpointId.of(id)) instanceof ExposableWebEndpoint endpoint) {
                // Boot has left out the operations that the endpoint's access does not allow.
                boolean writable =
                        endpoint.getOperations().stream().anyMatch(it -> it.getType() == OperationType.WRITE);
                String path = StringUtils.trimLeadingCharacter(endpoint.getRootPath(), '/');
                endpoints.put(id, new Exposed(toBasePath + path, writable));
            }
        }
        Object token = CallHeaders.exchange().getRequest().getAttribute(CSRF_ATTRIBUTE);
        return new PageSettings(application, endpoints, missingRole, token == null ? null : Csrf.of(token));
    }
}
