package dev.ratelimit.internal.servlet;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.route.RequestPaths;
import dev.ratelimit.internal.route.RouteCache;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.servlet.address.Addresses;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.http.HttpHeaders;
import org.springframework.http.server.PathContainer;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;
import org.springframework.web.cors.CorsUtils;

/** Begins each request: picks the policy it reads, the rules it meets, and whether it is exempt. */
public final class LimitedRequests implements CurrentRequest.Finder, SmartInitializingSingleton {

    private final Engine engine;
    private final LivePolicy policies;
    private final Callers callers;
    private final RequestReader reader;
    private final Addresses addresses;
    private final Identity identity;
    private final Stages stages;
    private final RouteCache routes;
    private final Supplier<ActuatorPaths> actuator;

    LimitedRequests(
            Engine engine,
            LivePolicy policies,
            Callers callers,
            RequestReader reader,
            Addresses addresses,
            Identity identity,
            Stages stages,
            RouteCache routes,
            Supplier<ActuatorPaths> actuator) {
        this.engine = engine;
        this.policies = policies;
        this.callers = callers;
        this.reader = reader;
        this.addresses = addresses;
        this.identity = identity;
        this.stages = stages;
        this.routes = routes;
        this.actuator = actuator;
    }

    @Override
    public @Nullable CurrentRequest find() {
        if (!(RequestContextHolder.getRequestAttributes() instanceof ServletRequestAttributes attributes)) {
            return LimitedRequest.onThread();
        }
        try {
            LimitedRequest known = LimitedRequest.of(attributes);
            // Without our filter, as under MockMvc with filters off, annotations still need a caller.
            return known != null ? known : begin(attributes.getRequest(), false);
        } catch (IllegalStateException requestIsOver) {
            return null;
        }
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

    LimitedRequest begin(HttpServletRequest request, boolean filtered) {
        PathContainer path = RequestPaths.of(request);
        boolean control = actuator.get().isControl(path);
        Policy policy = control ? policies.forOperators() : policies.get();
        RequestSource source = new RequestSource(request, reader, addresses, identity, control);
        boolean exempt = isFreeOfCharge(request, path) || addresses.isExempt(source::address);
        addresses.warnOfUntrustedProxy(request);
        return new LimitedRequest(
                engine,
                stages,
                source,
                new Call(callers, policy, source),
                routes.of(policy.rules()),
                path,
                exempt,
                filtered);
    }

    /** The request to pass on. It is wrapped only if it has parameters, and a rule may ask for one. */
    HttpServletRequest keepingForm(LimitedRequest limited, HttpServletRequest request, HttpServletResponse response) {
        boolean needed = FormRequest.mayHaveParameters(request)
                && (callers.options().key().source() == KeyPart.Source.PARAM || limited.mayMeetParamRule());
        return needed ? limited.keepingForm(response) : request;
    }

    boolean enabled() {
        return engine.enabled();
    }

    /** Health probes and CORS preflights, unless they carry credentials: those could be guessed without limit. */
    private boolean isFreeOfCharge(HttpServletRequest request, PathContainer path) {
        String method = request.getMethod();
        boolean probe = (method.equals("GET") || method.equals("HEAD"))
                && actuator.get().isProbe(path);
        KeyPart key = callers.options().key();
        return (probe || CorsUtils.isPreFlightRequest(request))
                && request.getHeader(HttpHeaders.AUTHORIZATION) == null
                && request.getHeader(HttpHeaders.COOKIE) == null
                && (key.source() != KeyPart.Source.HEADER || request.getHeader(key.name()) == null);
    }
}
