package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.caller.Call;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.BlockingCalls;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.reactor.LimitedWork;
import dev.ratelimit.internal.reactor.ReactiveRequest;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * One call of a reactive method, which each subscription pays for. The caller is that of the request in the subscriber's
 * context, or else the calling thread's, or else the user in that context. Loaded only where Reactor is.
 */
final class ReactiveCall {

    private final Engine engine;
    private final MethodCharges charges;
    private final LimitedMethod method;
    private final MethodInvocation invocation;
    private final Class<?> targetClass;
    private final @Nullable CurrentRequest request;
    private final @Nullable Thread requestThread;
    private final @Nullable ChargesAhead ofThread;

    /** {@code ofThread} is null if the calling thread has neither a request nor a user. */
    ReactiveCall(
            Engine engine,
            MethodCharges charges,
            LimitedMethod method,
            MethodInvocation invocation,
            Class<?> targetClass,
            @Nullable CurrentRequest request,
            @Nullable ChargesAhead ofThread) {
        this.engine = engine;
        this.charges = charges;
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
        // The body may itself do the work that is limited, as in Mono.just(provider.call()), so it waits for admission.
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
                return limit(work, request, waiter -> CompletableFuture.completedFuture(ofThread));
            }
            return LimitedWork.user(charges.identity())
                    .flatMapMany(user -> limit(work, null, waiter -> {
                        Call call = charges.outsideRequest(user);
                        return call.identify(waiter)
                                .thenApply(known -> charges.ahead(method, call, null, invocation.getArguments()));
                    }));
        });
    }

    private <T> Flux<T> inRequest(ReactiveRequest served, Publisher<T> work) {
        Admission ofHandler = served.admissionOfHandler(method.method(), targetClass);
        if (ofHandler != null) {
            return served.admit(() -> charges.ofHandler(method, served, invocation.getArguments()))
                    .doOnSuccess(admitted -> ofHandler.commit())
                    .thenMany(work);
        }
        return served.identify(charges.rules(method, served.call().policy()))
                .thenMany(limit(
                        work,
                        served,
                        waiter -> CompletableFuture.completedFuture(
                                charges.ahead(method, served.call(), served, invocation.getArguments()))));
    }

    private <T> Flux<T> limit(
            Publisher<T> work,
            @Nullable CurrentRequest within,
            Function<Waiter, CompletableFuture<ChargesAhead>> owed) {
        // A subscriber who may block expects the body on their own thread, with its transaction.
        BooleanSupplier mayBlock = within instanceof ReactiveRequest ? () -> false : this::mayBlock;
        return LimitedWork.limit(
                work, mayBlock, waiter -> owed.apply(waiter).thenCompose(known -> admit(known, within, waiter)));
    }

    private CompletableFuture<Admission> admit(ChargesAhead owed, @Nullable CurrentRequest within, Waiter waiter) {
        Policy policy = charges.policies().get();
        Admission admission =
                new Admission(engine, policy, waiter, owed::origin).within(BlockingCalls.enclosing(within));
        Key bannable = owed.bannable();
        return (bannable == null ? Waiter.DONE : admission.refuseIfBanned(bannable, null))
                .thenCompose(checked -> admission.admit(owed.under(policy)))
                .thenApply(admitted -> {
                    admission.commit();
                    admission.refundableByOuter();
                    return admission;
                });
    }

    /** Kotlin's dispatchers do not mark their threads, so a coroutine is taken to be on an event loop unless it serves a request. */
    private boolean mayBlock() {
        return !Schedulers.isInNonBlockingThread()
                && !Threads.isEventLoop()
                && (method.returns() == Returns.PUBLISHER
                        || Thread.currentThread().equals(requestThread));
    }
}
