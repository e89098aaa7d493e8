package dev.ratelimit.internal.http;

import dev.ratelimit.Client;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.ClientOptions;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.support.Waiter;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;

/** One request, and the source of its caller and keys. A subclass says what the request holds, and this what that means. */
public abstract class RequestSource implements CallSource {

    private static final String FALLBACK = "The caller counts by address on the default plan.";

    protected final Requests requests;
    private final Callers callers;
    // For a request to this starter's own actuator endpoints.
    private volatile boolean operator;
    private volatile @Nullable Address address;

    protected RequestSource(Requests requests) {
        this.requests = requests;
        callers = requests.callers();
    }

    /** Picks the policy that the request reads, the rules that it meets, and whether it is exempt. */
    public Request begin(Waiter waiter) {
        PathContainer path = path();
        if (requests.actuator().get().isControl(path)) {
            operator = true;
        }
        Policy policy = operator
                ? requests.policies().forOperators()
                : requests.policies().get();
        boolean exempt = isFreeOfCharge(path) || comesFrom(requests.exempt());
        Call call = new Call(callers, policy, this);
        return new Request(requests.engine(), requests.stages(), call, route(policy, path, exempt), exempt, waiter);
    }

    /** The route of a request that has reached its handler by this path; null if its path and method have not changed. */
    public Request.@Nullable Route rerouted(Request request, PathContainer path) {
        return path.value().equals(request.route().path())
                        && method().equals(request.route().method())
                ? null
                : route(request.call().policy(), path, request.isExempt());
    }

    /** Which annotated methods a request will call is not known in advance, so any of their rules may ask. */
    public boolean mayReadParameters(Request request) {
        for (Request.Match match : request.route().matches()) {
            if (match.rule().readsParams()) {
                return true;
            }
        }
        return callers.options().key().source() == KeyPart.Source.PARAM
                || request.call().policy().rules().hasParamRuleWithoutPath();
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

    @Override
    public boolean isBlocked() {
        return comesFrom(requests.blocked());
    }

    @Override
    public Credentials credentials() {
        if (!requests.stages().resolver()) {
            return offered(callers.idKey(read(callers.options().key())), null);
        }
        Client client = guarded("The ClientResolver", FALLBACK, this::client);
        return client == null ? offered(null, null) : offered(Key.of(KeyValue.id(client.id())), client.plan());
    }

    @Override
    public Address address() {
        Address known = address;
        if (known == null) {
            known = requests.addresses().of(arrival());
            address = known;
        }
        return known;
    }

    /** Warns if the first request that meets the rule lacks the part. */
    @Override
    public @Nullable String read(KeyPart part, Rule rule) {
        String value = read(part);
        boolean inRequest = part.source() == KeyPart.Source.HEADER || part.source() == KeyPart.Source.PARAM;
        if (inRequest && requests.seenParts().add(List.of(rule.id(), part)) && value == null) {
            requests.log()
                    .once(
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
                && !requests.stages().resolver();
    }

    @Override
    public @Nullable String usualSpelling(KeyPart part, @Nullable String value) {
        return value == null
                ? null
                : requests.spellings().usual(part, value, method(), () -> mayReachControllers() ? path() : null);
    }

    /** Operators have buckets of their own, because a live change can empty or ban those that other routes share. */
    @Override
    public Key key(Rule rule, Supplier<Key> ofParts) {
        return operator ? ofParts.get().reservedFor("operator") : ofParts.get();
    }

    private Request.Route route(Policy policy, PathContainer path, boolean exempt) {
        String method = method();
        return new Request.Route(
                path.value(),
                method,
                exempt ? List.of() : requests.routeCache().of(policy.rules()).match(path, method));
    }

    private boolean comesFrom(Networks listed) {
        return !listed.isEmpty() && listed.contains(address());
    }

    /** Health probes and CORS preflights, unless they carry credentials: those could be guessed without limit. */
    private boolean isFreeOfCharge(PathContainer path) {
        boolean free = switch (method()) {
            case "GET", "HEAD" -> requests.actuator().get().isProbe(path);
            case "OPTIONS" ->
                header(HttpHeaders.ORIGIN) != null && header(HttpHeaders.ACCESS_CONTROL_REQUEST_METHOD) != null;
            default -> false;
        };
        KeyPart key = callers.options().key();
        return free
                && header(HttpHeaders.AUTHORIZATION) == null
                && header(HttpHeaders.COOKIE) == null
                && (key.source() != KeyPart.Source.HEADER || header(key.name()) == null);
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
        return values.isEmpty() || !requests.addresses().comesFromTrustedProxy(arrival())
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
            requests.log().failure(culprit, e, consequence);
            throw new ResolverFailed();
        }
    }
}
