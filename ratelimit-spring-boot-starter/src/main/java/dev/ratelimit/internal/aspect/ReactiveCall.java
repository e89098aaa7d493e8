package dev.ratelimit.internal.aspect;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.BlockingCalls;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.Supplier;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.core.ReactiveAdapter;
import org.springframework.core.ReactiveAdapterRegistry;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Scheduler;
import reactor.core.scheduler.Schedulers;

/**
 * One call of a reactive method. Its keys and costs are those of the thread that called, and each subscription pays
 * them through an admission of its own. Loaded only where Reactor is.
 */
final class ReactiveCall {

    // A method's body may block, and Reactor's shared scheduler has few threads.
    private static final Scheduler ADMITTING = Schedulers.newBoundedElastic(
            256, Schedulers.DEFAULT_BOUNDED_ELASTIC_QUEUESIZE, "ratelimit-reactive", 60, true);

    private final Engine engine;
    private final Supplier<Policy> policies;
    private final ChargesAhead owed;
    private final Returns returns;
    private final @Nullable CurrentRequest request;
    private final @Nullable Thread requestThread;

    ReactiveCall(
            Engine engine,
            Supplier<Policy> policies,
            ChargesAhead owed,
            Returns returns,
            @Nullable CurrentRequest request) {
        this.request = request;
        this.engine = engine;
        this.policies = policies;
        this.owed = owed;
        this.returns = returns;
        requestThread = request != null ? Thread.currentThread() : null;
    }

    @Nullable
    Object limit(MethodInvocation invocation) throws Throwable {
        if (returns == Returns.SUSPENDING) {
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
        Flux<?> limited = forEachSubscriber(
                Flux.defer(() -> context.around(() -> invoke((ProxyMethodInvocation) invocation, adapter))));
        return adapter.fromPublisher(adapter.isMultiValue() ? limited : limited.singleOrEmpty());
    }

    private static Publisher<Object> invoke(ProxyMethodInvocation invocation, ReactiveAdapter adapter) {
        try {
            return adapter.toPublisher(invocation.invocableClone().proceed());
        } catch (Throwable failure) {
            return Mono.error(failure);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for an admission to end.
    private <T> Flux<T> forEachSubscriber(Publisher<T> work) {
        return Flux.defer(() -> {
            // A subscriber may cancel while it is being admitted. The admission ends once, when both are over.
            CompletableFuture<Admission> decided = new CompletableFuture<>();
            CompletableFuture<Ending> ending = new CompletableFuture<>();
            decided.thenAcceptBoth(ending, Admission::endWithoutWaiting);
            AtomicBoolean served = new AtomicBoolean();
            boolean blocking = mayBlock();
            // Cancelling must not cut the admission short, or what it took would never be given back.
            Mono<Admission> admission = Mono.defer(() -> Mono.fromFuture(
                    admit(ending, blocking)
                            .whenComplete((admitted, failure) ->
                                    Optional.ofNullable(admitted).ifPresent(decided::complete)),
                    true));
            Function<Ending, Mono<T>> end = how -> Mono.defer(() -> {
                Admission admitted = decided.getNow(null);
                if (admitted != null && admitted.mayGiveBack()) {
                    return end(admitted, how);
                }
                ending.complete(how);
                return Mono.empty();
            });
            return (blocking ? admission : admission.subscribeOn(ADMITTING))
                    .flatMapMany(admitted -> unlessRefused(admitted.refusal(), work))
                    .doOnNext(item -> served.set(true))
                    .onErrorResume(failure -> end.apply(Ending.FAILURE).then(Mono.error(failure)))
                    .concatWith(end.apply(Ending.SUCCESS))
                    .doOnCancel(() -> ending.complete(served.get() ? Ending.SUCCESS : Ending.UNCLEAR));
        });
    }

    /** Completes when the store has what the call gives back, so that a subscriber who calls again finds it there. */
    private <T> Mono<T> end(Admission admission, Ending how) {
        Mono<T> ended =
                Mono.defer(() -> Mono.fromFuture(admission.end(how), true).then(Mono.empty()));
        return mayBlock() ? ended : ended.subscribeOn(ADMITTING);
    }

    private static <T> Publisher<T> unlessRefused(@Nullable Decision refusal, Publisher<T> work) {
        return refusal == null ? work : Mono.error(new RateLimitExceededException(refusal));
    }

    private CompletableFuture<Admission> admit(CompletableFuture<?> cancelled, boolean blocking) {
        Policy policy = policies.get();
        // A subscriber who may block expects the body on their own thread, with its transaction.
        Waiter waiter =
                blocking ? Waiter.blocking(cancelled::isDone) : Waiter.resumingOn(ADMITTING::schedule, cancelled);
        Admission admission =
                new Admission(engine, policy, waiter, owed::origin).within(BlockingCalls.enclosing(request));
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
                && (returns == Returns.PUBLISHER || Thread.currentThread().equals(requestThread));
    }
}
