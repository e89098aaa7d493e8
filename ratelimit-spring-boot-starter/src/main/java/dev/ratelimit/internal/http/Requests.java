package dev.ratelimit.internal.http;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.route.RequestPaths;
import dev.ratelimit.internal.route.RouteCache;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.support.Waiter;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;

/** Begins each request: picks the policy it reads, the rules it meets, and whether it is exempt. */
public final class Requests implements SmartInitializingSingleton {

    private final Engine engine;
    private final LivePolicy policies;
    private final RequestSource.Shared shared;
    private final Stages stages;
    private final RouteCache routes;
    private final Supplier<ActuatorPaths> actuator;

    Requests(
            Engine engine,
            LivePolicy policies,
            RequestSource.Shared shared,
            Stages stages,
            RouteCache routes,
            Supplier<ActuatorPaths> actuator) {
        this.engine = engine;
        this.policies = policies;
        this.shared = shared;
        this.stages = stages;
        this.routes = routes;
        this.actuator = actuator;
    }

    public boolean enabled() {
        return engine.enabled();
    }

    public RequestSource.Shared shared() {
        return shared;
    }

    public Stages stages() {
        return stages;
    }

    /** The path rules in force. */
    public Routes routes() {
        return routes.of(policies.get().rules());
    }

    /** So that the first request need not wait for thousands of patterns to be parsed. */
    @Override
    public void afterSingletonsInstantiated() {
        routes();
    }

    public Request begin(RequestSource source, Waiter waiter) {
        PathContainer path = source.path();
        boolean control = actuator.get().isControl(path);
        if (control) {
            source.isOperators();
        }
        Policy policy = control ? policies.forOperators() : policies.get();
        boolean exempt = isFreeOfCharge(source, path) || shared.addresses().isExempt(source::address);
        shared.addresses().warnOfUntrustedProxy(source.arrival());
        Call call = new Call(shared.callers(), policy, source);
        return new Request(engine, stages, call, route(policy, path, source.method(), exempt), exempt, waiter);
    }

    /** The route of a request that has reached its handler by this path and method; null if it began with those. */
    public Request.@Nullable Route rerouted(Request request, PathContainer path, String method) {
        return path.value().equals(request.route().path())
                        && method.equals(request.route().method())
                ? null
                : route(request.call().policy(), path, method, request.isExempt());
    }

    /** Which annotated methods a request will call is not known in advance, so any of their rules may ask. */
    public boolean mayReadParameters(Request request) {
        return shared.callers().options().key().source() == KeyPart.Source.PARAM
                || request.route().matches().stream()
                        .anyMatch(match -> match.rule().readsParams())
                || request.call().policy().rules().hasParamRuleWithoutPath();
    }

    /** Whether it is a probe, or goes to this starter's endpoints. */
    boolean isActuators(RequestSource request) {
        PathContainer path = request.path();
        return actuator.get().isProbe(path) || actuator.get().isControl(path);
    }

    /** The pattern by which the request met its first rule. */
    public static Optional<String> rulePattern(Request request) {
        return request.route().matches().stream().findFirst().map(Request.Match::patternText);
    }

    private Request.Route route(Policy policy, PathContainer path, String method, boolean exempt) {
        return new Request.Route(
                path.value(), method, exempt ? List.of() : RequestPaths.match(routes.of(policy.rules()), path, method));
    }

    /** Health probes and CORS preflights, unless they carry credentials: those could be guessed without limit. */
    private boolean isFreeOfCharge(RequestSource request, PathContainer path) {
        boolean free = switch (request.method()) {
            case "GET", "HEAD" -> actuator.get().isProbe(path);
            case "OPTIONS" ->
                request.header(HttpHeaders.ORIGIN) != null
                        && request.header(HttpHeaders.ACCESS_CONTROL_REQUEST_METHOD) != null;
            default -> false;
        };
        KeyPart key = shared.callers().options().key();
        return free
                && request.header(HttpHeaders.AUTHORIZATION) == null
                && request.header(HttpHeaders.COOKIE) == null
                && (key.source() != KeyPart.Source.HEADER || request.header(key.name()) == null);
    }
}
