package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.CallSource;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One request on its way through the limiter, whatever serves it. An adapter says what the request is, takes it through the
 * methods here in their order, and renders the {@link Admission#refusal} if there is one. An async request moves between
 * threads, so its state is volatile.
 */
public final class Request {
    private static final SparseLog LOG = new SparseLog(Request.class);

    private final Stages stages;
    private final CallSource source;
    private final boolean exempt;
    private final Admission admission;
    private volatile Call call;
    private volatile Route route;
    private volatile boolean pastSignIn;
    private volatile Seen seen = Seen.NOTHING;

    /** A rule that a request meets. */
    public interface Match {
        Rule rule();

        /** As configured. */
        String patternText();

        @Nullable
        String variable(String name);
    }

    /** Where a request is going, and the rules that it meets there. */
    public record Route(String path, String method, List<? extends Match> matches) {}

    /** What the status code will not show. */
    private enum Seen {
        NOTHING,
        LOGIN,
        REFUSAL_AFTER_LOGIN,
        FAILURE,
        EXCEPTION
    }

    /** An exempt request meets no path rule and no ban. */
    public Request(Engine engine, Stages stages, Call call, Route route, boolean exempt, Waiter waiter) {
        this.stages = stages;
        this.call = call;
        this.route = route;
        this.exempt = exempt;
        source = call.source();
        admission = new Admission(engine, call.policy(), waiter, this::origin);
    }

    /** The block list and bans, then every rule that needs no user, so that those also count failed sign-ins. */
    public CompletableFuture<?> beforeSignIn() {
        if (source.isBlocked()) {
            return admission.block(call.address());
        }
        CompletableFuture<?> step = Waiter.DONE;
        if (!exempt && (admission.mayBeBanned() || !call.policy().networkBans().isEmpty())) {
            step = admission.refuseIfBanned(call.address(), source.address());
        }
        if (stages.callerIsKnownEarly()) {
            step = then(step, Request::checkCaller);
        }
        step = then(step, request -> request.admit(Due.EARLY));
        for (Match match : route.matches) {
            if (stages.waitsOnlyForPlan(match.rule())) {
                step = then(step, request -> deposit(match));
            }
        }
        // A filter before ours may have signed the user in, and then no rule needs to wait.
        return stages.secured() || source.user() == null ? step : then(step, Request::afterSignIn);
    }

    public void loggedIn() {
        seen = seen == Seen.NOTHING ? Seen.LOGIN : seen;
    }

    /** A wrong password, an exception or a timeout. A guess has been tried by now, whatever refuses the request later. */
    public void failed() {
        seen = seen == Seen.EXCEPTION ? seen : Seen.FAILURE;
        admission.commit();
    }

    /** The rules that need the authenticated caller. */
    public CompletableFuture<?> afterSignIn() {
        if (pastSignIn || admission.refusal() != null) {
            return Waiter.DONE;
        }
        pastSignIn = true;
        if (stages.callerIsKnownEarly()) {
            return admit(Due.LATE);
        }
        // Whoever asked before authentication got an answer that no longer holds.
        call = call.again();
        return then(checkCaller(), request -> request.admit(Due.LATE));
    }

    /**
     * A forward or a rewrite can lead somewhere other than the path and method that the filter saw.
     *
     * @param routed null if it is still the same
     */
    public CompletableFuture<?> atHandler(@Nullable Route routed, boolean forwarded) {
        // One of the application's filters may have forwarded the request, past our last.
        return then(stages.secured() ? Waiter.DONE : afterSignIn(), request -> request.reroute(routed, forwarded));
    }

    /** The answer is a refusal, from this request's rules or from a limit further in. */
    public void refused() {
        seen = switch (seen) {
            case LOGIN, REFUSAL_AFTER_LOGIN -> Seen.REFUSAL_AFTER_LOGIN;
            case NOTHING, FAILURE, EXCEPTION -> Seen.FAILURE;
        };
    }

    /** An exception goes to the server, which will answer 500. */
    public void broke() {
        seen = Seen.EXCEPTION;
    }

    public CompletableFuture<?> end(int status) {
        if (!pastSignIn && admission.refusal() == null) {
            warnOfRulesThatMissedIt();
        }
        return admission.end(ending(status));
    }

    public Admission admission() {
        return admission;
    }

    public Call call() {
        return call;
    }

    public Route route() {
        return route;
    }

    public boolean isExempt() {
        return exempt;
    }

    public Origin origin() {
        Map<String, String> patterns = new HashMap<>();
        route.matches.forEach(match -> patterns.put(match.rule().name(), match.patternText()));
        return new Origin(call.knownKeys(), route.method, patterns, source.handlerPattern());
    }

    /** What the request owes one of its rules. Until the caller is known, that is the rule's own limit. */
    public RuleCharge charge(Match match, boolean callerIsKnown) {
        Rule rule = match.rule();
        Function<KeyPart, @Nullable String> variables = part ->
                part.source() == KeyPart.Source.PATH ? source.usualSpelling(part, match.variable(part.name())) : null;
        return callerIsKnown || stages.countsCustomer(rule, call)
                ? call.charge(rule, rule.cost(), variables)
                : call.chargeWithoutPlan(rule, rule.cost(), variables);
    }

    private enum Due {
        EARLY,
        LATE,
        ALL
    }

    private CompletableFuture<?> admit(Due due) {
        List<Match> matches = new ArrayList<>(route.matches.size());
        for (Match match : route.matches) {
            if (due == Due.ALL || stages.runsEarly(match.rule()) == (due == Due.EARLY)) {
                matches.add(match);
            }
        }
        boolean callerIsKnown = due != Due.EARLY || stages.callerIsKnownEarly();
        return matches.isEmpty()
                ? Waiter.DONE
                : then(call.identify(admission.waiter()), request -> admit(matches, callerIsKnown));
    }

    private CompletableFuture<?> admit(List<Match> matches, boolean callerIsKnown) {
        List<RuleCharge> charges = new ArrayList<>(matches.size());
        CompletableFuture<?> step = Waiter.DONE;
        for (int i = 0; i < matches.size(); i++) {
            Rule rule = matches.get(i).rule();
            Condition.Truth holds = Conditions.test(call, rule);
            if (holds == Condition.Truth.NO) {
                step = then(step, request -> admission.passBy(rule));
            } else {
                charges.add(Conditions.qualified(call, charge(matches.get(i), callerIsKnown), holds));
            }
        }
        return charges.size() == matches.size()
                ? admission.admit(charges)
                : then(step, request -> admission.admit(charges));
    }

    private CompletableFuture<?> deposit(Match match) {
        boolean callerIsKnown = stages.callerIsKnownEarly();
        return then(
                callerIsKnown ? call.identify(admission.waiter()) : Waiter.DONE,
                request -> Conditions.mayHoldWithoutSignIn(call, match.rule(), callerIsKnown)
                        ? admission.admitOnDeposit(Conditions.beforeSignIn(call, charge(match, false)))
                        : Waiter.DONE);
    }

    /** Holds operators' bans against the caller, and lets one on an exempt plan off. */
    private CompletableFuture<?> checkCaller() {
        boolean mayBeBanned = !exempt && admission.mayBeBanned();
        if (!mayBeBanned && !call.mayBeExempt()) {
            return Waiter.DONE;
        }
        CompletableFuture<?> checked = then(
                call.identify(admission.waiter()),
                request -> mayBeBanned ? admission.refuseIfBanned(call.bannable(), null) : Waiter.DONE);
        return then(checked, Request::waiveForExemptPlan);
    }

    private CompletableFuture<?> waiveForExemptPlan() {
        return call.mayBeExempt() ? admission.waiveIf(call::isExempt) : Waiter.DONE;
    }

    private CompletableFuture<?> reroute(@Nullable Route routed, boolean forwarded) {
        if (forwarded) {
            // The application has acted on the request and forwarded it, so no later refusal may refund it.
            seen = isLoginTurnedAway() ? Seen.FAILURE : seen;
            admission.commit();
        }
        CompletableFuture<?> step = Waiter.DONE;
        if (!stages.secured() && call.isKnownAnonymous()) {
            // The application's own interceptors may have authenticated the caller since.
            call = call.again();
            step = waiveForExemptPlan();
        }
        if (routed == null) {
            return step;
        }
        route = routed;
        return then(step, request -> request.admit(Due.ALL));
    }

    /** Goes on unless the request has been refused, and at once where there is nothing to wait for. */
    private CompletableFuture<?> then(CompletableFuture<?> step, Function<Request, CompletableFuture<?>> next) {
        if (step.isDone() && !step.isCompletedExceptionally()) {
            return admission.refusal() == null ? next.apply(this) : step;
        }
        return step.thenCompose(done -> then(Waiter.DONE, next));
    }

    private Ending ending(int status) {
        Ending shown = Ending.ofStatus(status);
        return switch (seen) {
            case REFUSAL_AFTER_LOGIN -> Ending.NEITHER;
            case EXCEPTION -> Ending.SERVER_ERROR;
            case FAILURE -> shown == Ending.SUCCESS ? Ending.FAILURE : shown;
            case NOTHING, LOGIN -> status / 100 == 3 && isLoginTurnedAway() ? Ending.FAILURE : shown;
        };
    }

    /** Form login redirects or forwards either way, and a hand-made AuthenticationManager publishes no failure event. */
    private boolean isLoginTurnedAway() {
        return stages.secured() && !pastSignIn && seen == Seen.NOTHING && !route.method.equals("GET");
    }

    private void warnOfRulesThatMissedIt() {
        for (Match match : route.matches) {
            Rule rule = match.rule();
            if (!stages.runsEarly(rule)
                    && !stages.waitsOnlyForPlan(rule)
                    && !rule.condition().isForUsers()) {
                LOG.once(
                        rule.id(),
                        "Rule '{}' needs the authenticated caller, so it did not see a request that {} answered itself, such as a login or a 401. To limit those too, add a rule with a limit of its own and key: ip.",
                        rule.name(),
                        stages.secured() ? "Spring Security" : "one of the application's filters");
            }
        }
    }
}
