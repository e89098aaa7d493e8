package dev.ratelimit.internal.reactor;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.support.Waiter;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.reactivestreams.Publisher;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.util.ClassUtils;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** Work that each subscriber pays for through an admission of its own, which ends when the work does. */
public final class LimitedWork {

    private static final boolean SECURITY = ClassUtils.isPresent(
            "org.springframework.security.core.context.ReactiveSecurityContextHolder",
            LimitedWork.class.getClassLoader());

    private LimitedWork() {}

    /** The user in the subscriber's context. */
    public static Mono<Identity> user(Identity identity) {
        return SECURITY ? Security.user(identity) : Mono.just(identity);
    }

    /** A refusal is an error signal, and the work is then not subscribed to. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for an admission to end.
    public static <T> Flux<T> limit(
            Publisher<T> work, BooleanSupplier mayBlock, Function<Waiter, CompletableFuture<Admission>> admit) {
        return Flux.defer(() -> {
            // A subscriber may cancel while it is being admitted. The admission ends once, when both are over.
            CompletableFuture<Ending> ending = new CompletableFuture<>();
            CompletableFuture<Admission> decided = new CompletableFuture<>();
            decided.thenAcceptBoth(ending, Admission::endWithoutWaiting);
            AtomicBoolean served = new AtomicBoolean();
            // Cancelling must not cut the admission short, or what it took would never be given back.
            Mono<Admission> admission = Mono.fromFuture(
                    () -> admit.apply(new SubscribersWaiter(mayBlock, () -> ending))
                            .thenApply(admitted -> {
                                decided.complete(admitted);
                                return admitted;
                            }),
                    true);
            // Completes when the store has what the call gives back, so that a subscriber who calls again finds it
            // there.
            Function<Ending, Mono<T>> end = how -> Mono.defer(() -> decided.isDone()
                    ? Mono.fromFuture(decided.join().end(how), true).then(Mono.empty())
                    : Mono.empty());
            return admission
                    .flatMapMany(admitted -> unlessRefused(admitted.refusal(), work))
                    .doOnNext(item -> served.set(true))
                    .onErrorResume(failure -> end.apply(Ending.FAILURE).then(Mono.error(failure)))
                    .concatWith(end.apply(Ending.SUCCESS))
                    .doOnCancel(() -> ending.complete(served.get() ? Ending.SUCCESS : Ending.UNCLEAR));
        });
    }

    public static <T> Publisher<T> unlessRefused(@Nullable Decision refusal, Publisher<T> work) {
        return refusal == null ? work : Mono.error(new RateLimitExceededException(refusal));
    }

    /** Loaded only where Spring Security is. */
    private static final class Security {

        static Mono<Identity> user(Identity identity) {
            return ReactiveSecurityContextHolder.getContext()
                    .mapNotNull(SecurityContext::getAuthentication)
                    .map(identity::of)
                    .defaultIfEmpty(Identity.NONE);
        }
    }
}
