package dev.ratelimit.internal.aspect;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.CurrentRequest;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.support.Threads;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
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

    // Not Reactor's shared scheduler, whose few threads the calls that wait for a turn would take from the application.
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
            Mono<Admission> admission = Mono.fromSupplier(() -> {
                Admission admitted = admit(ending::isDone);
                decided.complete(admitted);
                return admitted;
            });
            Function<Ending, Mono<T>> end = how -> Mono.defer(() -> {
                Admission admitted = decided.getNow(null);
                if (admitted != null && admitted.mayGiveBack()) {
                    return end(admitted, how);
                }
                ending.complete(how);
                return Mono.empty();
            });
            return (mayBlock() ? admission : admission.subscribeOn(ADMITTING))
                    .flatMapMany(admitted -> unlessRefused(admitted.refusal(), work))
                    .doOnNext(item -> served.set(true))
                    .onErrorResume(failure -> end.apply(Ending.FAILURE).then(Mono.error(failure)))
                    .concatWith(end.apply(Ending.SUCCESS))
                    .doOnCancel(() -> ending.complete(served.get() ? Ending.SUCCESS : Ending.UNCLEAR));
        });
    }

    /** Completes when the store has what the call gives back, so that a subscriber who calls again finds it there. */
    private <T> Mono<T> end(Admission admission, Ending how) {
        Mono<T> ended = Mono.fromRunnable(() -> admission.end(how));
        return mayBlock() ? ended : ended.subscribeOn(ADMITTING);
    }

    private static <T> Publisher<T> unlessRefused(@Nullable Decision refusal, Publisher<T> work) {
        return refusal == null ? work : Mono.error(new RateLimitExceededException(refusal));
    }

    private Admission admit(BooleanSupplier cancelled) {
        Policy policy = policies.get();
        Admission admission =
                engine.open(policy).from(owed::origin).within(request).abandonedIf(cancelled);
        Key bannable = owed.bannable();
        if (bannable != null) {
            admission.refuseIfBanned(() -> bannable);
        }
        admission.admit(owed.under(policy));
        admission.commit();
        admission.refundableByRequest();
        return admission;
    }

    /** Kotlin's dispatchers do not mark their threads, so a coroutine is taken to be on an event loop unless it serves a request. */
    private boolean mayBlock() {
        return !Schedulers.isInNonBlockingThread()
                && !Threads.isEventLoop()
                && (returns == Returns.PUBLISHER || Thread.currentThread().equals(requestThread));
    }
}
