package dev.ratelimit.internal.aspect;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.BlockingCalls;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.List;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;

/** Charges a call of an annotated method: to the request's admission if it is the handler, else to one of its own. */
public final class MethodLimiter {

    private static final SparseLog LOG = new SparseLog(MethodLimiter.class);
    private static final String AHEAD = ChargesAhead.class.getName();

    private final Engine engine;
    private final MethodCharges charges;
    private final CurrentRequest.Finder requests;

    public MethodLimiter(
            Engine engine,
            Callers callers,
            Identity identity,
            Supplier<Policy> policies,
            CurrentRequest.Finder requests) {
        this.engine = engine;
        charges = new MethodCharges(callers, identity, policies);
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
            admit(admission, charges.beforeArguments(handler, request), request);
        }
    }

    /** For a WebFlux request that has come to this handler. */
    public HandlerCall forHandler(LimitedMethod handler, ReactiveRequest request) {
        return new HandlerCall(charges, handler, request);
    }

    /** Notes what an {@code @Async} call owes while it is on its caller's thread. The executor's has no request or user. */
    void beforeAsync(LimitedMethod method, ProxyMethodInvocation invocation) {
        if (PaidHandler.claim(method)) {
            invocation.setUserAttribute(AHEAD, new ChargesAhead(List.of(), Rule::limits, Origin.UNKNOWN, null));
        } else if (engine.enabled()) {
            CurrentRequest request = requests.find();
            invocation.setUserAttribute(
                    AHEAD, charges.ahead(method, callIn(request), request, invocation.getArguments()));
        }
    }

    @Nullable
    Object call(LimitedMethod method, Class<?> targetClass, MethodInvocation invocation) throws Throwable {
        if (!engine.enabled() || PaidHandler.claim(method)) {
            return invocation.proceed();
        }
        if (invocation instanceof ProxyMethodInvocation proxied
                && proxied.getUserAttribute(AHEAD) instanceof ChargesAhead ahead) {
            Policy policy = charges.policies().get();
            return run(
                    new Admission(engine, policy, Waiter.BLOCKING, ahead::origin),
                    ahead.under(policy),
                    ahead.bannable(),
                    null,
                    invocation);
        }
        CurrentRequest request = requests.find();
        if (request == null && method.returns() != Returns.AT_ONCE) {
            ChargesAhead ofUser = charges.identity().name() == null
                    ? null
                    : charges.ahead(method, callIn(null), null, invocation.getArguments());
            return new ReactiveCall(engine, charges, method, invocation, targetClass, null, ofUser).limit();
        } else if (request == null && Threads.isEventLoop()) {
            LOG.once(
                    method.method().toString(),
                    "{} is limited and was called on an event loop, which it blocks while the store answers. It cannot see "
                            + "the request's caller either. Have it return a Mono or a Flux, or make it a suspend function.",
                    method.method().getDeclaringClass().getName() + "."
                            + method.method().getName());
        }
        Admission ofRequest = request == null ? null : request.admissionOfHandler(method.method(), targetClass);
        if (request != null && ofRequest != null && !ofRequest.hasEnded()) {
            admit(ofRequest, charges.ofHandler(method, request, invocation.getArguments()), request);
            ofRequest.commit();
            return invocation.proceed();
        }

        Call call = callIn(request);
        BiPredicate<Declaration, Rule> due = MethodCharges.dueInService(request);
        if (request != null && ofRequest != null) {
            // The handler of an error page runs after its request has ended, and is charged as a call of its own.
            due = (declaration, rule) -> !request.exempt() && !ofRequest.hasPaid(rule);
        }
        List<RuleCharge> owed = charges.of(method, call, invocation.getArguments(), due);
        if (method.returns() != Returns.AT_ONCE) {
            return new ReactiveCall(
                            engine,
                            charges,
                            method,
                            invocation,
                            targetClass,
                            request,
                            MethodCharges.ahead(owed, call, request))
                    .limit();
        }
        Supplier<Origin> origin = request != null ? request::origin : () -> Origin.of(call.knownKeys());
        return run(
                new Admission(engine, call.policy(), Waiter.BLOCKING, origin).within(BlockingCalls.enclosing(request)),
                owed,
                MethodCharges.bannable(call, request),
                request,
                invocation);
    }

    private Call callIn(@Nullable CurrentRequest request) {
        return request != null ? request.call() : charges.outsideRequest(charges.identity());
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

    private static void admit(Admission admission, List<RuleCharge> charges, @Nullable CurrentRequest request) {
        Waiter.join(admission.admit(charges));
        Decision refusal = admission.refusal();
        if (refusal != null) {
            throw request != null ? request.exception(refusal) : new RateLimitExceededException(refusal);
        }
    }
}
