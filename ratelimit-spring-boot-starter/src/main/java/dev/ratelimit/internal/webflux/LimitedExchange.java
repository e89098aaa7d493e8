package dev.ratelimit.internal.webflux;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.engine.Stages;
import dev.ratelimit.internal.http.HandlerRoutes;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.reactor.LimitedWork;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import dev.ratelimit.internal.reactor.SubscribersWaiter;
import dev.ratelimit.internal.support.Waiter;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.http.server.PathContainer;
import org.springframework.web.method.HandlerMethod;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A WebFlux request's way into the pipeline. Its steps run one after another, whoever has cancelled what, and its end is the last of
 * them. So whatever a step takes is given back.
 */
final class LimitedExchange implements ReactiveRequest {

    private static final String ATTRIBUTE = LimitedExchange.class.getName();

    private final Stages stages;
    private final ExchangeSource source;
    private final Request request;
    private final AtomicReference<CompletableFuture<?>> lastStep = new AtomicReference<>(Waiter.DONE);
    private final AtomicReference<@Nullable HandlerMethod> uncalledHandler = new AtomicReference<>();
    private volatile CompletableFuture<?> cancelled = Waiter.DONE;
    private volatile boolean dispatched;
    private volatile boolean loggedIn;
    private volatile @Nullable Decision answeredWith;

    LimitedExchange(Stages stages, ExchangeSource source, ServerWebExchange exchange) {
        this.stages = stages;
        this.source = source;
        request = source.begin(new SubscribersWaiter(() -> false, () -> cancelled));
        exchange.getAttributes().put(ATTRIBUTE, this);
    }

    /** Null unless the exchange has passed our filter. */
    static @Nullable LimitedExchange of(ServerWebExchange exchange) {
        return exchange.getAttribute(ATTRIBUTE);
    }

    Request request() {
        return request;
    }

    ExchangeSource source() {
        return source;
    }

    /** Takes the request a step further. A refusal is an error signal, which the filter answers. */
    Mono<Void> proceed(Function<Request, CompletableFuture<?>> step) {
        return step(step).flatMap(admission -> Mono.from(LimitedWork.unlessRefused(admission.refusal(), Mono.empty())));
    }

    Mono<Admission> beforeSignIn() {
        List<Rule> guards = rules(request.route(), stages::guardsOwnSignIn);
        return guards.isEmpty()
                ? stepNow(Request::beforeSignIn)
                : source.fetch(guards).then(step(Request::beforeSignIn));
    }

    /** The user is fetched only if something asks, because that may read the session. */
    Mono<Admission> afterSignIn(ServerWebExchange wrapped) {
        source.follow(wrapped);
        source.forgetAnswers();

        List<Rule> late = rules(request.route(), rule -> !stages.runsEarly(rule));
        boolean asked = !late.isEmpty()
                || (!stages.callerIsKnownEarly() && (request.admission().mayBeBanned() || call().mayBeExempt()));
        return asked ? source.fetch(late).then(step(Request::afterSignIn)) : stepNow(Request::afterSignIn);
    }

    /** Holds path rules to the path that was really routed by, after rewriting filters and forwards. */
    <T> Mono<T> atHandler(ServerWebExchange wrapped, PathContainer path, Mono<T> handling) {
        source.follow(wrapped);
        boolean forwarded = dispatched;
        dispatched = true;
        Request.Route route = source.rerouted(request, path);
        return route == null
                ? handling
                : source.fetch(rules(route, any -> true))
                        .then(proceed(rerouted -> rerouted.atHandler(route, forwarded)))
                        .then(handling);
    }

    /** Applies the rules that a filter further in has named for the request. */
    Mono<Admission> atRoute(ServerWebExchange wrapped, Request.Route route) {
        source.follow(wrapped);
        List<Rule> late = rules(route, rule -> !stages.runsEarly(rule));
        Function<Request, CompletableFuture<?>> charge = routed -> routed.atHandler(route, false);
        return late.isEmpty() && stages.callerIsKnownEarly()
                ? stepNow(charge)
                : source.fetch(late).then(step(charge));
    }

    void expect(HandlerMethod handler) {
        uncalledHandler.set(handler);
    }

    void loggedIn() {
        loggedIn = true;
        request.loggedIn();
    }

    /** From now on the headers are this refusal's, even if it came from outside the request's admission. */
    void answerWith(Decision refusal) {
        request.refused();
        answeredWith = refusal;
    }

    @Nullable
    Decision answeredWith() {
        return answeredWith;
    }

    /** Completes when the store has what the request gives back. Cancelling does not stop it. */
    CompletableFuture<?> end(int status) {
        return inTurn(() -> request.end(status));
    }

    /** The caller has left before there was an answer, which may have been to a guess. */
    CompletableFuture<?> abandon() {
        return loggedIn ? end(200) : inTurn(() -> request.admission().end(Ending.UNCLEAR));
    }

    @Override
    public Mono<Void> identify(List<Rule> rules) {
        return source.fetch(rules)
                .then(step(known -> known.call().identify(new SubscribersWaiter(() -> false, () -> cancelled))))
                .then();
    }

    @Override
    public Mono<Void> admit(Supplier<List<RuleCharge>> charges) {
        return proceed(charged -> charged.admission().admit(charges.get()));
    }

    @Override
    public Call call() {
        return request.call();
    }

    @Override
    public Origin origin() {
        return request.origin();
    }

    @Override
    public boolean exempt() {
        return request.isExempt();
    }

    @Override
    public boolean isPastBans() {
        return true;
    }

    @Override
    public Admission enclosing() {
        return request.admission();
    }

    @Override
    public boolean chargedBeforeArguments() {
        return true;
    }

    @Override
    public @Nullable Admission admissionOfHandler(Method called, Class<?> targetClass) {
        HandlerMethod handler = uncalledHandler.get();
        return handler != null
                        && HandlerRoutes.runs(handler, called, targetClass)
                        && uncalledHandler.compareAndSet(handler, null)
                ? enclosing()
                : null;
    }

    private Mono<Admission> step(Function<Request, CompletableFuture<?>> step) {
        return Mono.defer(() -> stepNow(step));
    }

    /** For a filter, whose result is subscribed to at once. Most steps have nothing to wait for, and then need no subscriber. */
    @SuppressWarnings("FutureReturnValueIgnored") // The sink hears of its end.
    private Mono<Admission> stepNow(Function<Request, CompletableFuture<?>> step) {
        CompletableFuture<Void> gone = new CompletableFuture<>();
        CompletableFuture<?> taken = inTurn(() -> {
            cancelled = gone;
            return step.apply(request);
        });
        if (taken.isDone() && !taken.isCompletedExceptionally()) {
            return Mono.just(request.admission());
        }
        return Mono.create(sink -> {
            sink.onCancel(() -> gone.complete(null));
            taken.whenComplete((done, failure) -> {
                if (failure == null) {
                    sink.success(request.admission());
                } else {
                    sink.error(failure);
                }
            });
        });
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The turn stands for it.
    private CompletableFuture<?> inTurn(Supplier<CompletableFuture<?>> step) {
        CompletableFuture<Void> turn = new CompletableFuture<>();
        return lastStep.getAndSet(turn)
                .thenCompose(free -> step.get())
                .whenComplete((done, failure) -> turn.complete(null));
    }

    private static List<Rule> rules(Request.Route route, Predicate<Rule> wanted) {
        List<Rule> rules = new ArrayList<>(0);
        for (Request.Match match : route.matches()) {
            if (wanted.test(match.rule())) {
                rules.add(match.rule());
            }
        }
        return rules;
    }
}
