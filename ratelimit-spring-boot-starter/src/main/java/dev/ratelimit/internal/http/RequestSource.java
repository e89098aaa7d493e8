package dev.ratelimit.internal.http;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.support.SparseLog;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;

/** One request as the source of its caller and keys. A subclass says what the request holds, and this what that means. */
public abstract class RequestSource implements CallSource {

    private static final String FALLBACK = "The caller counts by address on the default plan.";

    private final Shared shared;
    private final Callers callers;
    private volatile boolean operator;
    private volatile @Nullable Address address;

    /**
     * What all requests are read with.
     *
     * @param resolver whether a bean of the application's names the caller
     */
    public record Shared(
            Callers callers,
            Addresses addresses,
            Spellings spellings,
            boolean resolver,
            Set<String> seenParts,
            SparseLog log) {

        Shared(Callers callers, Addresses addresses, Spellings spellings, boolean resolver) {
            this(
                    callers,
                    addresses,
                    spellings,
                    resolver,
                    ConcurrentHashMap.newKeySet(),
                    new SparseLog(RequestSource.class));
        }
    }

    protected RequestSource(Shared shared) {
        this.shared = shared;
        callers = shared.callers;
    }

    protected abstract String method();

    /** The one that decides where the request goes. */
    protected abstract PathContainer path();

    protected abstract String host();

    /** Of a repeated header or parameter, the first counts, as it does for the application. */
    protected abstract @Nullable String header(String name);

    protected abstract List<String> headers(String name);

    protected abstract @Nullable String parameter(String name);

    /** Of the handler's pattern. */
    protected abstract @Nullable String variable(String name);

    protected abstract Arrival arrival();

    protected abstract Identity identity();

    /** What the application's resolver says. Throws what that threw. */
    protected abstract Optional<Client> client();

    protected abstract Optional<String> bean(String name);

    /** False if something other than the application's controllers gets the request. */
    protected boolean mayReachControllers() {
        return true;
    }

    /** For a request to this starter's own actuator endpoints. */
    void isOperators() {
        operator = true;
    }

    @Override
    public boolean isBlocked() {
        return shared.addresses.isBlocked(this::address);
    }

    @Override
    public Credentials credentials() {
        if (!shared.resolver) {
            return offered(callers.idKey(read(callers.options().key())), null);
        }
        Client client = guarded("The ClientResolver", FALLBACK, this::client);
        return client == null ? offered(null, null) : offered(Key.of(KeyValue.id(client.id())), client.plan());
    }

    @Override
    public Address address() {
        Address known = address;
        if (known == null) {
            known = shared.addresses.of(arrival());
            address = known;
        }
        return known;
    }

    /** Warns if the first request that meets the rule lacks the part. */
    @Override
    public @Nullable String read(KeyPart part, Rule rule) {
        String value = read(part);
        boolean inRequest = part.source() == KeyPart.Source.HEADER || part.source() == KeyPart.Source.PARAM;
        if (inRequest && shared.seenParts.add(rule.id() + " " + part) && value == null) {
            shared.log.once(
                    rule.id(),
                    "Rule '{}' counts by {}, which no request has had so far. Requests without it count by address. "
                            + "For a field of a JSON body, use @RateLimited(key = \"#body.field\").",
                    rule.name(),
                    part);
        }
        return usualSpelling(part, value);
    }

    @Override
    public List<String> values(Term term) {
        return switch (term.kind()) {
            case HEADER -> listOf(header(term.name()));
            case PARAM -> listOf(parameter(term.name()));
            case HOST -> listOf(host());
            case AUTHORITY, CLAIM -> identity().values(term);
            case BEAN ->
                listOf(guarded(
                        "The KeyResolver '" + term.name() + "' of a condition",
                        "The rule applies.",
                        () -> bean(term.name())));
            case ANONYMOUS, PLAN, IP -> List.of();
        };
    }

    @Override
    public @Nullable String user() {
        return identity().name();
    }

    /** A parameter is left out: a login rule must count guesses at an account that nothing lists. */
    @Override
    public boolean isUnverifiedId(KeyPart part) {
        return callers.options().onlyListed()
                && part.source() == KeyPart.Source.HEADER
                && part.namesClient(callers.options().key())
                && !shared.resolver;
    }

    @Override
    public @Nullable String usualSpelling(KeyPart part, @Nullable String value) {
        return value == null
                ? null
                : shared.spellings.usual(part, value, method(), () -> mayReachControllers() ? path() : null);
    }

    /** Operators have buckets of their own, because a live change can empty or ban those that other routes share. */
    @Override
    public Key key(Rule rule, Supplier<Key> ofParts) {
        return operator ? ofParts.get().reservedFor("operator") : ofParts.get();
    }

    private @Nullable String read(KeyPart part) {
        return switch (part.source()) {
            case HEADER -> header(part.name());
            case PARAM -> parameter(part.name());
            case PATH -> variable(part.name());
            case PRINCIPAL, CLAIM -> identity().read(part);
            case BEAN -> guarded("The KeyResolver '" + part.name() + "'", FALLBACK, () -> bean(part.name()));
            case CLIENT, ACCOUNT, IP, SUBNET, GLOBAL, EXPRESSION -> null;
        };
    }

    /** The plan is the one that the application's resolver names, if it does. */
    private Credentials offered(@Nullable Key id, @Nullable String plan) {
        return new Credentials(
                id,
                plan != null ? List.of(plan) : offered(callers.options().planFrom()),
                plan != null,
                Callers.accountKey(offered(callers.options().accountFrom())));
    }

    private List<String> offered(ClientOptions.@Nullable NameSource source) {
        if (source == null || source.kind() != ClientOptions.NameSource.Kind.HEADER) {
            return source == null ? List.of() : identity().plans(source);
        }
        // The last, because a proxy that adds the header rather than replacing it leaves the caller's in front.
        List<String> values = headers(source.name());
        return values.isEmpty() || !shared.addresses.comesFromTrustedProxy(arrival())
                ? List.of()
                : List.of(values.get(values.size() - 1));
    }

    private static List<String> listOf(@Nullable String value) {
        return value == null ? List.of() : List.of(value);
    }

    private <T> @Nullable T guarded(String culprit, String consequence, Supplier<Optional<T>> resolver) {
        try {
            return resolver.get().orElse(null);
        } catch (Exception | AssertionError | LinkageError e) {
            shared.log.failure(culprit, e, consequence);
            throw new ResolverFailed();
        }
    }
}
