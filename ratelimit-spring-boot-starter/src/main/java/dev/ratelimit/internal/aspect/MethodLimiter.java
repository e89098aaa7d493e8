package dev.ratelimit.internal.aspect;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.aspect.LimitedMethod.Returns;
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
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.reactor.LimitedWork;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.BiPredicate;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** Charges a call of an annotated method: to the request's admission if it is the handler, else to one of its own. */
public final class MethodLimiter {

    private static final SparseLog LOG = new SparseLog(MethodLimiter.class);
    private static final String AHEAD = Ahead.class.getName();
    private static final Object[] NO_ARGUMENTS = {};
    // A WebFlux handler that returns a plain value cannot see its request, and so not that it has been paid for.
    private static final ThreadLocal<@Nullable LimitedMethod> PAID = new ThreadLocal<>();

    private final Engine engine;
    private final Callers callers;
    private final Identity identity;
    private final Supplier<Policy> policies;
    private final CurrentRequest.Finder requests;

    /**
     * What a call owes, worked out on its caller's thread and paid later on another. It does not keep the request alive.
     *
     * @param limits what a later version of a rule and a plan would give the caller
     * @param bannable the caller, unless the bans have been held against them already
     */
    private record Ahead(
            List<RuleCharge> charges,
            BiFunction<Rule, Plan, PlanLimits> limits,
            Origin origin,
            @Nullable Key bannable) {

        static Ahead of(List<RuleCharge> charges, Call call, @Nullable CurrentRequest request) {
            return new Ahead(charges, call.laterLimits(), originOf(call, request), bannableIn(call, request));
        }

        /** The rules may have changed since the call was made. */
        RuleCharge under(Policy policy, RuleCharge charge) {
            Rule rule = policy.rules().rule(charge.rule().name());
            Plan plan = charge.plan() == null
                    ? null
                    : policy.rules().plan(charge.plan().name());
            return rule == null || plan == null || rule.equals(charge.rule())
                    ? charge
                    : charge.under(rule, plan, limits.apply(rule, plan));
        }
    }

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
     * Charges the current request with the rules of its handler that need no arguments, so that a request whose arguments
     * cannot be read counts too. Nothing is committed: one of the other rules may still refuse the request.
     */
    public void beforeArguments(LimitedMethod handler) {
        CurrentRequest request = requests.find();
        Admission admission = request == null ? null : request.admissionBeforeArguments();
        if (request != null && admission != null && !admission.hasEnded() && !request.exempt()) {
            Waiter.join(admission.admit(owedBeforeArguments(handler, request)));
            throwIfRefused(admission, request);
        }
    }

    /** Notes what an {@code @Async} call owes while it is on its caller's thread. The executor's has no request or user. */
    void beforeAsync(LimitedMethod method, ProxyMethodInvocation invocation) {
        if (isPaid(method)) {
            invocation.setUserAttribute(AHEAD, new Ahead(List.of(), Rule::limits, Origin.UNKNOWN, null));
        } else if (engine.enabled()) {
            CurrentRequest request = requests.find();
            invocation.setUserAttribute(AHEAD, ahead(method, callIn(request, identity), request, invocation));
        }
    }

    @Nullable
    Object call(LimitedMethod method, Class<?> targetClass, MethodInvocation invocation) throws Throwable {
        if (!engine.enabled() || isPaid(method)) {
            return invocation.proceed();
        }
        if (invocation instanceof ProxyMethodInvocation proxied
                && proxied.getUserAttribute(AHEAD) instanceof Ahead ahead) {
            return run(admit(ahead, null, Waiter.BLOCKING), null, invocation);
        }
        CurrentRequest request = requests.find();
        if (request == null && method.returns() != Returns.AT_ONCE) {
            Ahead ofUser = identity.name() == null ? null : ahead(method, callIn(null, identity), null, invocation);
            return new ReactiveCall(method, invocation, targetClass, null, ofUser).limit();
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
            Waiter.join(ofRequest.admit(owedWithArguments(method, request, invocation.getArguments())));
            throwIfRefused(ofRequest, request);
            ofRequest.commit();
            return invocation.proceed();
        }
        Call call = callIn(request, identity);
        // The handler of an error page runs after its request has ended, and is charged as a call of its own.
        BiPredicate<Declaration, Rule> due = request != null && ofRequest != null
                ? (declaration, rule) -> !request.exempt() && !ofRequest.hasPaid(rule)
                : dueInService(request);
        List<RuleCharge> owed = owed(method, call, invocation.getArguments(), due);
        if (method.returns() != Returns.AT_ONCE) {
            return new ReactiveCall(method, invocation, targetClass, request, Ahead.of(owed, call, request)).limit();
        }
        Admission admission = new Admission(engine, call.policy(), Waiter.BLOCKING, () -> originOf(call, request))
                .within(BlockingCalls.enclosing(request));
        return run(admit(admission, owed, bannableIn(call, request)), request, invocation);
    }

    /** Calls a handler through its proxy, without charging it again. */
    static @Nullable Object callPaid(LimitedMethod handler, BlockingCalls.Work<Throwable> throughItsProxy)
            throws Throwable {
        PAID.set(handler);
        try {
            return throughItsProxy.run();
        } finally {
            PAID.remove();
        }
    }

    /** True only once, since the handler may be called again from inside itself. */
    private static boolean isPaid(LimitedMethod method) {
        boolean paid = method.mapped() && method.equals(PAID.get());
        if (paid) {
            PAID.remove();
        }
        return paid;
    }

    /** What a request owes those rules of its handler that need no arguments. */
    List<RuleCharge> owedBeforeArguments(LimitedMethod handler, CurrentRequest request) {
        return owed(
                handler,
                request.call(),
                NO_ARGUMENTS,
                (declaration, rule) -> !request.exempt() && !declaration.needsArguments(rule));
    }

    /** What it owes the others. */
    List<RuleCharge> owedWithArguments(LimitedMethod handler, CurrentRequest request, @Nullable Object[] arguments) {
        BiPredicate<Declaration, Rule> due = (declaration, rule) ->
                !request.exempt() && (!request.chargedBeforeArguments() || declaration.needsArguments(rule));
        return owed(handler, request.call(), arguments, due);
    }

    List<Rule> rules(LimitedMethod method, CurrentRequest request) {
        return method.declarations().stream()
                .map(declaration -> rule(request.call(), declaration))
                .toList();
    }

    boolean needsArguments(LimitedMethod handler, CurrentRequest request) {
        return handler.declarations().stream()
                .anyMatch(declaration -> declaration.needsArguments(rule(request.call(), declaration)));
    }

    private Ahead ahead(
            LimitedMethod method, Call call, @Nullable CurrentRequest request, MethodInvocation invocation) {
        return Ahead.of(owed(method, call, invocation.getArguments(), dueInService(request)), call, request);
    }

    /** A service's global rule stands for a provider's quota, which no address is exempt from. */
    private static BiPredicate<Declaration, Rule> dueInService(@Nullable CurrentRequest request) {
        return (declaration, rule) -> request == null || !request.exempt() || rule.reads(KeyPart.Source.GLOBAL);
    }

    private List<RuleCharge> owed(
            LimitedMethod method, Call call, @Nullable Object[] arguments, BiPredicate<Declaration, Rule> due) {
        Expressions expressions = method.expressions();
        List<RuleCharge> charges = new ArrayList<>();
        for (Declaration declaration : method.declarations()) {
            Rule rule = rule(call, declaration);
            Condition.Truth holds = due.test(declaration, rule) ? Conditions.test(call, rule) : Condition.Truth.NO;
            if (holds != Condition.Truth.NO) {
                RuleCharge charge = call.charge(
                        rule,
                        expressions.cost(declaration, rule, arguments),
                        part -> part.source() == KeyPart.Source.EXPRESSION ? expressions.key(part, arguments) : null);
                charges.add(Conditions.qualified(call, charge, holds));
            }
        }
        return charges;
    }

    private Rule rule(Call call, Declaration declaration) {
        String name = declaration.spec().name();
        Rule rule = call.policy().rules().rule(name);
        // A lazy bean may have brought the rule in after the request took its snapshot.
        return rule != null
                ? rule
                : Objects.requireNonNull(policies.get().rules().rule(name));
    }

    private Call callIn(@Nullable CurrentRequest request, Identity user) {
        return request != null ? request.call() : new Call(callers, policies.get(), callers.outsideRequest(user));
    }

    private static Origin originOf(Call call, @Nullable CurrentRequest request) {
        return request != null ? request.origin() : Origin.of(call.knownKeys());
    }

    private static @Nullable Key bannableIn(Call call, @Nullable CurrentRequest request) {
        return request != null && request.isPastBans() ? null : call.bannable();
    }

    private CompletableFuture<Admission> admit(Ahead owed, @Nullable Admission enclosing, Waiter waiter) {
        Policy policy = policies.get();
        return admit(
                new Admission(engine, policy, waiter, owed::origin).within(enclosing),
                owed.charges().stream()
                        .map(charge -> owed.under(policy, charge))
                        .toList(),
                owed.bannable());
    }

    private static CompletableFuture<Admission> admit(
            Admission admission, List<RuleCharge> charges, @Nullable Key bannable) {
        return (bannable == null ? Waiter.DONE : admission.refuseIfBanned(bannable, null))
                .thenCompose(checked -> admission.admit(charges))
                .thenApply(decided -> {
                    admission.commit();
                    admission.refundableByOuter();
                    return admission;
                });
    }

    private static @Nullable Object run(
            CompletableFuture<Admission> decided, @Nullable CurrentRequest request, MethodInvocation invocation)
            throws Throwable {
        Admission admission = Waiter.join(decided);
        throwIfRefused(admission, request);
        return BlockingCalls.run(admission, invocation::proceed);
    }

    private static void throwIfRefused(Admission admission, @Nullable CurrentRequest request) {
        Decision refusal = admission.refusal();
        if (refusal != null) {
            throw request != null ? request.exception(refusal) : new RateLimitExceededException(refusal);
        }
    }

    /**
     * One call of a reactive method, which each subscription pays for. The caller is that of the request in the subscriber's
     * context, or else the calling thread's, or else the user in that context. Loaded only where Reactor is.
     */
    private final class ReactiveCall {
        private final LimitedMethod method;
        private final MethodInvocation invocation;
        private final Class<?> targetClass;
        private final @Nullable CurrentRequest request;
        private final @Nullable Thread requestThread;
        private final @Nullable Ahead ofThread;

        /** {@code ofThread} is null if the calling thread has neither a request nor a user. */
        ReactiveCall(
                LimitedMethod method,
                MethodInvocation invocation,
                Class<?> targetClass,
                @Nullable CurrentRequest request,
                @Nullable Ahead ofThread) {
            this.method = method;
            this.invocation = invocation;
            this.targetClass = targetClass;
            this.request = request;
            this.ofThread = ofThread;
            requestThread = request != null ? Thread.currentThread() : null;
        }

        @Nullable
        Object limit() throws Throwable {
            if (method.returns() == Returns.SUSPENDING) {
                // Spring runs the function only when this is subscribed to.
                Object result = invocation.proceed();
                Publisher<?> body = result instanceof Publisher<?> publisher ? publisher : Mono.justOrEmpty(result);
                return body instanceof Flux
                        ? forEachSubscriber(body)
                        : forEachSubscriber(body).singleOrEmpty();
            }
            ReactiveAdapter adapter = Objects.requireNonNull(ReactiveAdapterRegistry.getSharedInstance()
                    .getAdapter(invocation.getMethod().getReturnType()));
            // The body may itself do the work that is limited, as in Mono.just(provider.call()), so it waits for
            // admission.
            CallersContext context = new CallersContext();
            Flux<?> limited = forEachSubscriber(Flux.defer(() -> context.around(() -> invoke(adapter))));
            return adapter.fromPublisher(adapter.isMultiValue() ? limited : limited.singleOrEmpty());
        }

        private Publisher<Object> invoke(ReactiveAdapter adapter) {
            try {
                return adapter.toPublisher(
                        ((ProxyMethodInvocation) invocation).invocableClone().proceed());
            } catch (Throwable failure) {
                return Mono.error(failure);
            }
        }

        private <T> Flux<T> forEachSubscriber(Publisher<T> work) {
            return Flux.deferContextual(context -> {
                ReactiveRequest subscribers = ReactiveRequest.in(context);
                if (subscribers != null) {
                    return inRequest(subscribers, work);
                } else if (ofThread != null) {
                    return LimitedWork.limit(
                            work, this::mayBlock, waiter -> admit(ofThread, BlockingCalls.enclosing(request), waiter));
                }
                return LimitedWork.user(identity)
                        .flatMapMany(user -> LimitedWork.limit(work, this::mayBlock, waiter -> {
                            Call call = callIn(null, user);
                            return call.identify(waiter).thenCompose(known -> admitNow(call, null, waiter));
                        }));
            });
        }

        private <T> Flux<T> inRequest(ReactiveRequest served, Publisher<T> work) {
            Admission ofHandler = served.admissionOfHandler(method.method(), targetClass);
            if (ofHandler != null) {
                return served.admit(() -> owedWithArguments(method, served, invocation.getArguments()))
                        .doOnSuccess(admitted -> ofHandler.commit())
                        .thenMany(work);
            }
            return served.identify(rules(method, served))
                    .thenMany(LimitedWork.limit(work, () -> false, waiter -> admitNow(served.call(), served, waiter)));
        }

        private CompletableFuture<Admission> admitNow(Call call, @Nullable CurrentRequest within, Waiter waiter) {
            return admit(ahead(method, call, within, invocation), BlockingCalls.enclosing(within), waiter);
        }

        /**
         * A subscriber who may block expects the body on their own thread, with its transaction. Kotlin's dispatchers do not
         * mark their threads, so a coroutine is taken to be on an event loop unless it serves a request.
         */
        private boolean mayBlock() {
            return !(request instanceof ReactiveRequest)
                    && !Schedulers.isInNonBlockingThread()
                    && !Threads.isEventLoop()
                    && (method.returns() == Returns.PUBLISHER
                            || Thread.currentThread().equals(requestThread));
        }
    }
}
