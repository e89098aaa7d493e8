package dev.ratelimit.internal.aspect;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Conditions;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.BlockingCalls;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Condition;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** Charges a call of an annotated method: to the request's admission if it is the handler, else to one of its own. */
public final class MethodLimiter {

    private static final Object[] NO_ARGUMENTS = {};
    private static final String AHEAD = ChargesAhead.class.getName();

    private final Engine engine;
    private final Callers callers;
    private final Identity identity;
    private final Supplier<Policy> policies;
    private final CurrentRequest.Finder requests;

    public MethodLimiter(
            Engine engine,
            Callers callers,
            Identity identity,
            Supplier<Policy> policies,
            CurrentRequest.Finder requests) {
        this.engine = engine;
        this.callers = callers;
        this.identity = identity;
        this.policies = policies;
        this.requests = requests;
    }

    /**
     * Charges the current request with the rules of its handler that need no arguments, so that a request whose
     * arguments cannot be read counts too. Nothing is committed: one of the other rules may still refuse the request.
     */
    public void beforeArguments(LimitedMethod handler) {
        CurrentRequest request = requests.find();
        Admission admission = request == null ? null : request.admissionBeforeArguments();
        if (request != null && admission != null && !admission.hasEnded() && !request.exempt()) {
            admit(
                    admission,
                    charges(
                            handler,
                            request.call(),
                            NO_ARGUMENTS,
                            (declaration, rule) -> !handler.needsArguments(declaration, rule)),
                    request);
        }
    }

    /** Notes what an {@code @Async} call owes while it is on its caller's thread. The executor's has no request or user. */
    void beforeAsync(LimitedMethod method, ProxyMethodInvocation invocation) {
        if (engine.enabled()) {
            CurrentRequest request = requests.find();
            Call call = callIn(request);
            List<RuleCharge> charges = charges(method, call, invocation.getArguments(), dueInService(request));
            Origin origin = request != null ? request.origin() : Origin.of(call.knownKeys());
            invocation.setUserAttribute(
                    AHEAD, new ChargesAhead(charges, call.laterLimits(), origin, bannable(call, request)));
        }
    }

    @Nullable
    Object call(LimitedMethod method, Class<?> targetClass, MethodInvocation invocation) throws Throwable {
        if (!engine.enabled()) {
            return invocation.proceed();
        }
        if (invocation instanceof ProxyMethodInvocation proxied
                && proxied.getUserAttribute(AHEAD) instanceof ChargesAhead ahead) {
            Policy policy = policies.get();
            return run(
                    new Admission(engine, policy, Waiter.BLOCKING, ahead::origin),
                    ahead.under(policy),
                    ahead.bannable(),
                    null,
                    invocation);
        }
        CurrentRequest request = requests.find();
        Admission ofRequest = request == null ? null : request.admissionOfHandler(method.method(), targetClass);
        if (request != null && ofRequest != null && !ofRequest.hasEnded()) {
            BiPredicate<Declaration, Rule> due = (declaration, rule) -> !request.exempt()
                    && (!request.chargedBeforeArguments() || method.needsArguments(declaration, rule));
            admit(ofRequest, charges(method, request.call(), invocation.getArguments(), due), request);
            ofRequest.commit();
            return invocation.proceed();
        }

        Call call = callIn(request);
        BiPredicate<Declaration, Rule> due = dueInService(request);
        if (request != null && ofRequest != null) {
            // The handler of an error page runs after its request has ended, and is charged as a call of its own.
            due = (declaration, rule) -> !request.exempt() && !ofRequest.hasPaid(rule);
        }
        List<RuleCharge> charges = charges(method, call, invocation.getArguments(), due);
        Supplier<Origin> origin = request != null ? request::origin : () -> Origin.of(call.knownKeys());
        Key bannable = bannable(call, request);
        if (method.returns() != Returns.AT_ONCE) {
            return new ReactiveCall(
                            engine,
                            policies,
                            new ChargesAhead(charges, call.laterLimits(), origin.get(), bannable),
                            method.returns(),
                            request)
                    .limit(invocation);
        }
        return run(
                new Admission(engine, call.policy(), Waiter.BLOCKING, origin).within(BlockingCalls.enclosing(request)),
                charges,
                bannable,
                request,
                invocation);
    }

    private Call callIn(@Nullable CurrentRequest request) {
        return request != null ? request.call() : new Call(callers, policies.get(), callers.outsideRequest(identity));
    }

    /** A service's global rule stands for a provider's quota, which no address is exempt from. */
    private static BiPredicate<Declaration, Rule> dueInService(@Nullable CurrentRequest request) {
        return (declaration, rule) -> request == null || !request.exempt() || rule.reads(KeyPart.Source.GLOBAL);
    }

    private static @Nullable Key bannable(Call call, @Nullable CurrentRequest request) {
        return request != null && request.isPastBans() ? null : call.bannable();
    }

    private static @Nullable Object run(
            Admission admission,
            List<RuleCharge> charges,
            @Nullable Key bannable,
            @Nullable CurrentRequest request,
            MethodInvocation invocation)
            throws Throwable {
        if (bannable != null) {
            Waiter.join(admission.refuseIfBanned(bannable, null));
        }
        admit(admission, charges, request);
        admission.commit();
        admission.refundableByOuter();
        return BlockingCalls.run(admission, invocation::proceed);
    }

    private List<RuleCharge> charges(
            LimitedMethod method, Call call, @Nullable Object[] arguments, BiPredicate<Declaration, Rule> due) {
        List<RuleCharge> charges = new ArrayList<>();
        for (Declaration declaration : method.declarations()) {
            Rule rule = rule(call.policy(), declaration);
            Condition.Truth holds = due.test(declaration, rule) ? Conditions.test(call, rule) : Condition.Truth.NO;
            if (holds != Condition.Truth.NO) {
                RuleCharge charge = call.charge(
                        rule,
                        method.cost(declaration, rule, arguments),
                        part -> part.source() == KeyPart.Source.EXPRESSION ? method.key(part, arguments) : null);
                charges.add(Conditions.qualified(call, charge, holds));
            }
        }
        return charges;
    }

    private Rule rule(Policy policy, Declaration declaration) {
        Rule rule = policy.rules().rule(declaration.spec().name());
        // A lazy bean may have brought the rule in after the request took its snapshot.
        return rule != null
                ? rule
                : Objects.requireNonNull(
                        policies.get().rules().rule(declaration.spec().name()));
    }

    private static void admit(Admission admission, List<RuleCharge> charges, @Nullable CurrentRequest request) {
        Waiter.join(admission.admit(charges));
        Decision refusal = admission.refusal();
        if (refusal != null) {
            throw request != null ? request.exception(refusal) : new RateLimitExceededException(refusal);
        }
    }
}
