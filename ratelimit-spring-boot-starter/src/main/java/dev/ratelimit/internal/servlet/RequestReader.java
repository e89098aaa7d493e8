package dev.ratelimit.internal.servlet;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.CallSource.Credentials;
import dev.ratelimit.internal.caller.CallSource.ResolverFailed;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.servlet.address.Addresses;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.web.ClientResolver;
import dev.ratelimit.web.KeyResolver;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Reads ids, plans and key parts from requests. */
final class RequestReader {

    private static final String URI_VARIABLES = "org.springframework.web.servlet.HandlerMapping.uriTemplateVariables";
    private static final String FALLBACK = "The caller counts by address on the default plan.";

    private final Callers callers;
    private final Addresses addresses;
    private final Handlers handlers;
    private final Supplier<Optional<ClientResolver>> clientResolver;
    private final Function<String, KeyResolver> keyResolvers;
    private final Set<String> seenParts = ConcurrentHashMap.newKeySet();
    private final SparseLog log = new SparseLog(RequestReader.class);

    RequestReader(
            Callers callers,
            Addresses addresses,
            Handlers handlers,
            Supplier<Optional<ClientResolver>> clientResolver,
            Function<String, KeyResolver> keyResolvers) {
        this.callers = callers;
        this.addresses = addresses;
        this.handlers = handlers;
        this.clientResolver = clientResolver;
        this.keyResolvers = keyResolvers;
    }

    Credentials credentials(HttpServletRequest request, Identity identity) {
        ClientResolver resolver = clientResolver.get().orElse(null);
        if (resolver == null) {
            return offered(callers.idKey(read(callers.options().key(), request, identity)), null, request, identity);
        }
        Client client = guarded("The ClientResolver", () -> resolver.resolve(request));
        Key id = client == null ? null : Key.of(KeyValue.id(client.id()));
        return offered(id, client == null ? null : client.plan(), request, identity);
    }

    /** Reads a part of a rule's key, and warns if the first request that meets the rule lacks it. */
    @Nullable
    String read(KeyPart part, Rule rule, HttpServletRequest request, Identity identity) {
        String value = read(part, request, identity);
        boolean inRequest = part.source() == KeyPart.Source.HEADER || part.source() == KeyPart.Source.PARAM;
        if (inRequest && seenParts.add(rule.id() + " " + part) && value == null) {
            log.once(
                    rule.id(),
                    "Rule '{}' counts by {}, which no request has had so far. Requests without it count by address. "
                            + "For a field of a JSON body, use @RateLimited(key = \"#body.field\").",
                    rule.name(),
                    part);
        }
        return usual(part, value, request);
    }

    /** What the request has of the thing that a condition's term tests. */
    List<String> values(Term term, HttpServletRequest request, Identity identity) {
        return switch (term.kind()) {
            case HEADER -> listOf(request.getHeader(term.name()));
            case PARAM -> listOf(FormRequest.parameterForRule(request, term.name()));
            case HOST -> listOf(request.getServerName());
            // Without Spring Security, the container's roles are all that a user has.
            case AUTHORITY ->
                identity.equals(Identity.NONE) && request.isUserInRole(term.name())
                        ? List.of(term.name())
                        : identity.authorities();
            case CLAIM -> identity.or(request::getUserPrincipal).claim(term.name());
            case BEAN ->
                listOf(guarded(
                        "The KeyResolver '" + term.name() + "' of a condition",
                        "The rule applies.",
                        () -> keyResolvers.apply(term.name()).resolve(request)));
            case ANONYMOUS, PLAN, IP -> List.of();
        };
    }

    @Nullable
    String usual(KeyPart part, @Nullable String value, HttpServletRequest request) {
        return value == null ? null : handlers.usualSpelling(part, value, request);
    }

    /** A parameter is left out: a login rule must count guesses at an account that nothing lists. */
    boolean isUnverifiedId(KeyPart part) {
        return callers.options().onlyListed()
                && part.source() == KeyPart.Source.HEADER
                && part.namesClient(callers.options().key())
                && clientResolver.get().isEmpty();
    }

    /** Of a repeated header or parameter, the first counts, as it does for the servlet API and Spring Security. */
    private @Nullable String read(KeyPart part, HttpServletRequest request, Identity identity) {
        return switch (part.source()) {
            case HEADER -> request.getHeader(part.name());
            case PARAM -> FormRequest.parameterForRule(request, part.name());
            case PATH ->
                request.getAttribute(URI_VARIABLES) instanceof Map<?, ?> variables
                        ? (String) variables.get(part.name())
                        : null;
            case PRINCIPAL, CLAIM -> identity.or(request::getUserPrincipal).read(part);
            case BEAN ->
                guarded(
                        "The KeyResolver '" + part.name() + "'",
                        () -> keyResolvers.apply(part.name()).resolve(request));
            case CLIENT, ACCOUNT, IP, SUBNET, GLOBAL, EXPRESSION -> null;
        };
    }

    /** The plan is the one that the application's resolver names, if it does. */
    private Credentials offered(
            @Nullable Key id, @Nullable String plan, HttpServletRequest request, Identity identity) {
        return new Credentials(
                id,
                plan != null ? List.of(plan) : offered(callers.options().planFrom(), request, identity),
                plan != null,
                Callers.accountKey(offered(callers.options().accountFrom(), request, identity)));
    }

    private List<String> offered(
            ClientOptions.@Nullable NameSource source, HttpServletRequest request, Identity identity) {
        if (source == null || source.kind() != ClientOptions.NameSource.Kind.HEADER) {
            return source == null
                    ? List.of()
                    : identity.or(request::getUserPrincipal).plans(source);
        }
        // The last, because a proxy that adds the header rather than replacing it leaves the caller's in front.
        List<String> values = Collections.list(request.getHeaders(source.name()));
        return values.isEmpty() || !addresses.comesFromTrustedProxy(request)
                ? List.of()
                : List.of(values.get(values.size() - 1));
    }

    private static List<String> listOf(@Nullable String value) {
        return value == null ? List.of() : List.of(value);
    }

    private <T> @Nullable T guarded(String culprit, Supplier<Optional<T>> resolver) {
        return guarded(culprit, FALLBACK, resolver);
    }

    private <T> @Nullable T guarded(String culprit, String consequence, Supplier<Optional<T>> resolver) {
        try {
            return resolver.get().orElse(null);
        } catch (Exception | AssertionError | LinkageError e) {
            log.failure(culprit, e, consequence);
            throw new ResolverFailed();
        }
    }
}
