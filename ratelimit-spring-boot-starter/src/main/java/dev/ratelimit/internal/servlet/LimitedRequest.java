package dev.ratelimit.internal.servlet;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.route.RequestPaths;
import dev.ratelimit.internal.route.Routes;
import dev.ratelimit.internal.servlet.response.RefusalStatus;
import dev.ratelimit.internal.support.SparseLog;
import jakarta.servlet.DispatcherType;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.http.server.PathContainer;
import org.springframework.web.context.request.RequestAttributes;
import org.springframework.web.method.HandlerMethod;

/**
 * One request, and all that the limiter knows of it. The filters and the interceptor take it through its phases, in the
 * order of the methods here. An async request moves between threads, so its state is volatile.
 */
final class LimitedRequest implements CurrentRequest {

    private static final String ATTRIBUTE = LimitedRequest.class.getName();
    private static final String HANDLER = "org.springframework.web.servlet.HandlerMapping.bestMatchingHandler";
    // Spring Security's events come on the request's thread, but without the request.
    private static final ThreadLocal<@Nullable LimitedRequest> ON_THREAD = new ThreadLocal<>();
    private static final SparseLog LOG = new SparseLog(LimitedRequest.class);

    private final RequestSource source;
    private final Stages stages;
    private final Routes routes;
    private final boolean exempt;
    private final @Nullable Admission admission;
    private final Progress progress = new Progress();
    private volatile boolean pastSignIn;
    private volatile Call call;
    private volatile Route route;
    private volatile @Nullable Object announcedHandler;
    private volatile @Nullable Object chargedHandler;

    /** Where the request is going, and the rules that it meets there. */
    private record Route(String path, String method, List<Routes.Match> matches) {}

    /** There is no admission if the request did not pass our filter, since nobody would end it. */
    LimitedRequest(
            RequestSource source,
            Call call,
            Stages stages,
            Routes routes,
            PathContainer path,
            boolean exempt,
            @Nullable Admission admission) {
        this.source = source;
        this.call = call;
        this.stages = stages;
        this.routes = routes;
        this.exempt = exempt;
        this.admission = admission;
        route = route(path, source.request().getMethod());
        source.request().setAttribute(ATTRIBUTE, this);
        if (admission != null) {
            admission.from(this::origin);
        }
    }

    /** Null unless the request has passed our filter. */
    static @Nullable LimitedRequest of(ServletRequest request) {
        return request.getAttribute(ATTRIBUTE) instanceof LimitedRequest limited && limited.admission != null
                ? limited
                : null;
    }

    /** Throws {@link IllegalStateException} if the request is over. */
    static @Nullable LimitedRequest of(RequestAttributes request) {
        return request.getAttribute(ATTRIBUTE, RequestAttributes.SCOPE_REQUEST) instanceof LimitedRequest limited
                ? limited
                : null;
    }

    static @Nullable LimitedRequest onThread() {
        return ON_THREAD.get();
    }

    static void bindToThread(@Nullable LimitedRequest request) {
        ON_THREAD.set(request);
    }

    /** The block list and bans, then every rule that can run now. Returns the refusal if there is one. */
    @Nullable
    Decision beforeSecurity() {
        if (source.isBlocked()) {
            admission().block(call.address());
            return admission().refusal();
        }
        if (!exempt) {
            admission().refuseIfNetworkIsBanned(source::address, call::address);
        }
        refuseIfBanned(call::address);
        if (stages.callerIsKnownEarly()) {
            refuseIfBanned(() -> call.caller().presented());
            waiveForExemptPlan();
        }
        if (!stages.secured()) {
            progress.passedSecurity();
        }
        admit(stages::runsEarly, stages.callerIsKnownEarly());
        for (Routes.Match match : route.matches()) {
            if (stages.waitsOnlyForPlan(match.rule())) {
                admission().admitOnDeposit(charge(match, false));
            }
        }
        // A filter before ours may have signed the user in, and then no rule needs to wait.
        return !stages.secured() && admission().refusal() == null && source.user() != null
                ? afterSecurity(source.request())
                : admission().refusal();
    }

    void loggedIn() {
        progress.loggedIn();
    }

    /** An exception goes to the server, which will answer 500. */
    void broke() {
        progress.broke();
    }

    /** A wrong password, an exception or a timeout. A guess has been tried by now, whatever refuses the request later. */
    void failed() {
        progress.failed();
        admission().commit();
    }

    /** The rules that need the authenticated caller. */
    @Nullable
    Decision afterSecurity(HttpServletRequest request) {
        progress.passedSecurity();
        source.follow(request);
        if (pastSignIn) {
            return null;
        }
        pastSignIn = true;
        if (!stages.callerIsKnownEarly()) {
            // Whoever asked before authentication got an answer that no longer holds.
            call = call.again();
            refuseIfBanned(() -> call.caller().presented());
            waiveForExemptPlan();
        }
        admit(rule -> !stages.runsEarly(rule), true);
        return admission().refusal();
    }

    /** A forward or a rewrite can lead somewhere other than the path and method that the filter saw. */
    @Nullable
    Decision atHandler(HttpServletRequest request, PathContainer routed) {
        // One of the application's filters may have forwarded the request, past our last.
        if (!stages.secured() && !pastSignIn && afterSecurity(request) != null) {
            return admission().refusal();
        }
        if (request.getDispatcherType() != DispatcherType.REQUEST) {
            // The application has acted on the request and forwarded it, so no later refusal may refund it.
            progress.forwarded(route.method());
            admission().commit();
        }
        source.follow(request);
        if (!stages.secured() && call.isKnownAnonymous()) {
            // The application's own interceptors may have authenticated the caller since.
            call = call.again();
            waiveForExemptPlan();
        }
        if (routed.value().equals(route.path()) && request.getMethod().equals(route.method())) {
            return null;
        }
        route = route(routed, request.getMethod());
        admit(rule -> true, true);
        return admission().refusal();
    }

    /** The answer is a refusal, from this request's rules or from a limit further in. */
    void refused() {
        progress.refused();
    }

    void end(int status) {
        admission().end(progress.ending(route.method(), status));
        if (!pastSignIn && admission().refusal() == null) {
            route.matches().stream()
                    .map(Routes.Match::rule)
                    .filter(rule -> !stages.runsEarly(rule) && !stages.waitsOnlyForPlan(rule))
                    .forEach(rule -> LOG.once(
                            rule.id(),
                            "Rule '{}' needs the authenticated caller, so it did not see a request that {} "
                                    + "answered itself, such as a login or a 401. To limit those too, add a rule with a "
                                    + "limit of its own and key: ip.",
                            rule.name(),
                            stages.secured() ? "Spring Security" : "one of the application's filters"));
        }
    }

    /** Which annotated methods a request will call is not known in advance, so any of their rules may be met. */
    boolean mayMeetParamRule() {
        return route.matches().stream().anyMatch(match -> match.rule().reads(KeyPart.Source.PARAM))
                || call.policy().rules().hasParamRuleWithoutPath();
    }

    /** The request to pass on, which keeps a form's body when a rule reads a parameter. */
    HttpServletRequest keepingForm(HttpServletResponse response) {
        source.wrappedAs(FormRequest.wrap(source.request(), response));
        return source.request();
    }

    /** The pattern by which the request met its first rule. */
    Optional<String> rulePattern() {
        return route.matches().stream().findFirst().map(match -> match.pattern().getPatternString());
    }

    Admission admission() {
        return Objects.requireNonNull(admission);
    }

    @Override
    public Call call() {
        return call;
    }

    @Override
    public Origin origin() {
        return source.origin(call.knownKeys(), route.method(), route.matches());
    }

    @Override
    public boolean exempt() {
        return exempt;
    }

    @Override
    public boolean isPastBans() {
        return exempt || admission != null;
    }

    @Override
    @SuppressWarnings("ReferenceEquality") // Each dispatch resolves a handler of its own.
    public @Nullable Admission admissionOfHandler(Method called, Class<?> targetClass) {
        if (source.request().getAttribute(HANDLER) instanceof HandlerMethod handler
                && handler != chargedHandler
                && handler.getMethod().getDeclaringClass().isAssignableFrom(targetClass)
                && AopUtils.getMostSpecificMethod(handler.getMethod(), targetClass)
                        .equals(called)) {
            chargedHandler = handler;
            return admission;
        }
        return null;
    }

    @Override
    public @Nullable Admission enclosing() {
        return admission;
    }

    @Override
    public @Nullable Admission admissionBeforeArguments() {
        announcedHandler = source.request().getAttribute(HANDLER);
        return admission;
    }

    @Override
    public boolean chargedBeforeArguments() {
        return Objects.equals(announcedHandler, chargedHandler);
    }

    @Override
    public RateLimitExceededException exception(Decision refusal) {
        return admission != null ? new RateLimitExceededException(refusal) : RefusalStatus.attachedTo(refusal);
    }

    private Route route(PathContainer path, String method) {
        return new Route(path.value(), method, exempt ? List.of() : RequestPaths.match(routes, path, method));
    }

    private void waiveForExemptPlan() {
        if (call.mayBeExempt()) {
            admission().waiveIf(call::isExempt);
        }
    }

    private void refuseIfBanned(Supplier<Key> key) {
        if (!exempt) {
            admission().refuseIfBanned(key);
        }
    }

    private void admit(Predicate<Rule> due, boolean callerIsKnown) {
        List<RuleCharge> charges = new ArrayList<>(route.matches().size());
        for (Routes.Match match : route.matches()) {
            if (due.test(match.rule())) {
                charges.add(charge(match, callerIsKnown));
            }
        }
        admission().admit(charges);
    }

    private RuleCharge charge(Routes.Match match, boolean callerIsKnown) {
        Rule rule = match.rule();
        Function<KeyPart, @Nullable String> variables = part -> source.variable(part, match);
        return callerIsKnown || stages.countsCustomer(rule, call)
                ? call.charge(rule, rule.cost(), variables)
                : call.chargeWithoutPlan(rule, rule.cost(), variables);
    }
}
