package dev.ratelimit.internal.servlet;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.http.Arrival;
import dev.ratelimit.internal.http.RequestSource;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.route.RequestPaths;
import dev.ratelimit.web.ClientResolver;
import dev.ratelimit.web.KeyResolver;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;

/** What a servlet request holds. */
final class ServletSource extends RequestSource {

    private static final String MAPPING = "org.springframework.web.servlet.HandlerMapping.";

    private final Beans beans;
    private volatile HttpServletRequest request;
    private volatile Identity user;

    /** The application's are looked up late: filters are made before most of them may be. */
    record Beans(Identity identity, Supplier<ClientResolver> clients, Function<String, KeyResolver> keys) {}

    ServletSource(HttpServletRequest request, Shared shared, Beans beans) {
        super(shared);
        this.request = request;
        this.beans = beans;
        user = beans.identity;
    }

    HttpServletRequest request() {
        return request;
    }

    /** Filters wrap the request and authenticate its user as it travels, so the latest of each knows most. */
    void follow(HttpServletRequest wrapped) {
        request = wrapped;
        user = beans.identity.pinned();
    }

    void wrappedAs(HttpServletRequest wrapped) {
        request = wrapped;
    }

    @Override
    public String handlerPattern() {
        return request.getAttribute(MAPPING + "bestMatchingPattern") instanceof String text ? text : "";
    }

    /** Without Spring Security, the container's roles are all that a user has. */
    @Override
    public List<String> values(Term term) {
        return term.kind() == Term.Kind.AUTHORITY && user.equals(Identity.NONE) && request.isUserInRole(term.name())
                ? List.of(term.name())
                : super.values(term);
    }

    @Override
    protected String method() {
        return request.getMethod();
    }

    @Override
    protected PathContainer path() {
        return RequestPaths.of(request);
    }

    @Override
    protected String host() {
        return request.getServerName();
    }

    @Override
    protected @Nullable String header(String name) {
        return request.getHeader(name);
    }

    @Override
    protected List<String> headers(String name) {
        return Collections.list(request.getHeaders(name));
    }

    @Override
    protected @Nullable String parameter(String name) {
        return FormRequest.parameterForRule(request, name);
    }

    @Override
    protected @Nullable String variable(String name) {
        return request.getAttribute(MAPPING + "uriTemplateVariables") instanceof Map<?, ?> variables
                ? (String) variables.get(name)
                : null;
    }

    @Override
    protected Arrival arrival() {
        return ServletArrival.of(request);
    }

    @Override
    protected Identity identity() {
        return user.or(request::getUserPrincipal);
    }

    @Override
    protected Optional<Client> client() {
        return beans.clients.get().resolve(request);
    }

    @Override
    protected Optional<String> bean(String name) {
        return beans.keys.apply(name).resolve(request);
    }

    @Override
    protected boolean mayReachControllers() {
        return !RequestPaths.goesToAnotherServlet(request);
    }
}
