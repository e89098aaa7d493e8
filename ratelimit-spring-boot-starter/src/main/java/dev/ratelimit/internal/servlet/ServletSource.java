package dev.ratelimit.internal.servlet;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.http.Arrival;
import dev.ratelimit.internal.http.RequestSource;
import dev.ratelimit.internal.http.Requests;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.route.Patterns;
import dev.ratelimit.web.ClientResolver;
import dev.ratelimit.web.KeyResolver;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.http.HttpServletMapping;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.MappingMatch;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.util.StringUtils;
import org.springframework.web.util.ServletRequestPathUtils;

/** What a servlet request holds. */
final class ServletSource extends RequestSource {

    static final String MAPPING = "org.springframework.web.servlet.HandlerMapping.";

    private final HttpServletRequest arrived;
    private volatile @Nullable Seen latest;

    private record Seen(HttpServletRequest request, Identity user) {}

    ServletSource(HttpServletRequest arrived, Requests requests) {
        super(requests);
        this.arrived = arrived;
    }

    HttpServletRequest request() {
        Seen seen = latest;
        return seen == null ? arrived : seen.request;
    }

    /** Filters wrap the request and authenticate its user as it travels, so the latest of each knows most. */
    @SuppressWarnings("ReferenceEquality") // Most requests are never wrapped.
    void follow(HttpServletRequest wrapped) {
        Identity user = requests.identity().pinned();
        if (wrapped != request() || user != signedIn()) {
            latest = new Seen(wrapped, user);
        }
    }

    /** For a wrapper that is put on before anyone has signed in. */
    void wrappedAs(HttpServletRequest wrapped) {
        latest = new Seen(wrapped, requests.identity());
    }

    /** The path that decides where a request goes. Neither the raw URI nor the servlet path is that. */
    static PathContainer pathOf(HttpServletRequest request) {
        HttpServletMapping mapping = request.getHttpServletMapping();
        if (isAnotherServlet(mapping)) {
            return Patterns.ofDecoded(mappedPath(request));
        }
        try {
            // With nothing to take off its front, the URI is what Spring would find, at half the cost.
            return mapping.getMappingMatch() == MappingMatch.DEFAULT
                            && request.getDispatcherType() == DispatcherType.REQUEST
                            && request.getContextPath().isEmpty()
                    ? PathContainer.parsePath(request.getRequestURI())
                    : ServletRequestPathUtils.parse(request).pathWithinApplication();
        } catch (IllegalArgumentException unroutable) {
            // MVC cannot parse it either. It still counts, by what the container made of it.
            return Patterns.ofDecoded(mappedPath(request));
        }
    }

    /** The decoded path, which the container maps servlets and filters by. */
    static String mappedPath(HttpServletRequest request) {
        return request.getServletPath() + Objects.requireNonNullElse(request.getPathInfo(), "");
    }

    /** Whether a servlet other than Spring MVC's gets the request. MockMvc names none. */
    static boolean isAnotherServlet(HttpServletMapping mapping) {
        String servlet = mapping.getServletName();
        return StringUtils.hasLength(servlet) && !servlet.equals("dispatcherServlet");
    }

    @Override
    public String handlerPattern() {
        return request().getAttribute(MAPPING + "bestMatchingPattern") instanceof String text ? text : "";
    }

    /** Without Spring Security, the container's roles are all that a user has. */
    @Override
    public List<String> values(Term term) {
        return term.kind() == Term.Kind.AUTHORITY
                        && signedIn().equals(Identity.NONE)
                        && request().isUserInRole(term.name())
                ? List.of(term.name())
                : super.values(term);
    }

    @Override
    protected String method() {
        return request().getMethod();
    }

    @Override
    protected PathContainer path() {
        return pathOf(request());
    }

    @Override
    protected String host() {
        return request().getServerName();
    }

    @Override
    protected @Nullable String header(String name) {
        return request().getHeader(name);
    }

    @Override
    protected List<String> headers(String name) {
        return Collections.list(request().getHeaders(name));
    }

    @Override
    protected @Nullable String parameter(String name) {
        return FormRequest.parameterForRule(request(), name);
    }

    @Override
    protected @Nullable String variable(String name) {
        return request().getAttribute(MAPPING + "uriTemplateVariables") instanceof Map<?, ?> variables
                ? (String) variables.get(name)
                : null;
    }

    @Override
    protected Arrival arrival() {
        return ServletArrival.of(request());
    }

    @Override
    protected Identity identity() {
        return signedIn().or(request()::getUserPrincipal);
    }

    @Override
    protected Optional<Client> client() {
        return ((ClientResolver) requests.resolver().get()).resolve(request());
    }

    @Override
    protected Optional<String> bean(String name) {
        return requests.beans().getBean(name, KeyResolver.class).resolve(request());
    }

    @Override
    protected boolean mayReachControllers() {
        return !isAnotherServlet(request().getHttpServletMapping());
    }

    private Identity signedIn() {
        Seen seen = latest;
        return seen == null ? requests.identity() : seen.user;
    }
}
