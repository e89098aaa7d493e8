package dev.ratelimit.internal.reactor;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Reservation;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.caller.Identity;
import dev.ratelimit.internal.engine.DefaultRateLimiter;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.reactive.ReactiveRateLimiter;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * The {@link ReactiveRateLimiter} bean. Whatever charges holds no thread. The rest is rare and waits for no turn, so it
 * borrows a thread that may block.
 */
public final class DefaultReactiveRateLimiter implements ReactiveRateLimiter {

    private final DefaultRateLimiter limiter;
    private final Identity identity;

    public DefaultReactiveRateLimiter(DefaultRateLimiter limiter, Identity identity) {
        this.limiter = limiter;
        this.identity = identity;
    }

    @Override
    public Mono<Decision> tryAcquire(String rule, Client client) {
        return take(List.of(rule), (own, waiter) -> own.acquire(rule, client, Rule::cost, waiter), Decision::release);
    }

    @Override
    public Mono<Decision> tryAcquire(String rule, Client client, long cost) {
        return take(List.of(rule), (own, waiter) -> own.acquire(rule, client, any -> cost, waiter), Decision::release);
    }

    @Override
    public <T> Flux<T> call(String rule, Client client, Flux<T> work) {
        return forSubscriber(List.of(rule))
                .flatMapMany(own -> LimitedWork.limit(work, () -> false, waiter -> own.admit(rule, client, waiter)));
    }

    @Override
    public Mono<Reservation> reserve(Client client, long estimate, String... rules) {
        List<String> names = List.of(rules);
        return take(names, (own, waiter) -> own.reserve(client, estimate, names, waiter), Reservation::close);
    }

    @Override
    public Mono<Client> currentClient() {
        return Mono.deferContextual(context -> Mono.justOrEmpty(ReactiveRequest.in(context)))
                .delayUntil(request -> request.identify(List.of()))
                .flatMap(request ->
                        Mono.justOrEmpty(limiter.in(request, identity).currentClient()));
    }

    @Override
    public Mono<Decision> peek(String rule, Client client) {
        return offTheLoop(List.of(rule)).map(own -> own.peek(rule, client));
    }

    @Override
    public Mono<List<Usage>> usage(Client client) {
        return offTheLoop(List.of()).map(own -> own.usage(client));
    }

    @Override
    public Mono<Void> pause(String rule, Client client, Duration duration) {
        return offTheLoop(List.of(rule))
                .doOnNext(own -> own.pause(rule, client, duration))
                .then();
    }

    @Override
    public Mono<Void> reset(String rule, Client client) {
        return offTheLoop(List.of(rule))
                .doOnNext(own -> own.reset(rule, client))
                .then();
    }

    /** What has been taken for a subscriber who cancelled before it came goes back. */
    @SuppressWarnings("FutureReturnValueIgnored") // The sink hears of its end.
    private <T> Mono<T> take(
            List<String> rules,
            BiFunction<DefaultRateLimiter, Waiter, CompletableFuture<T>> step,
            Consumer<T> giveBack) {
        return forSubscriber(rules)
                .flatMap(own -> Mono.defer(() -> {
                    CompletableFuture<Void> cancelled = new CompletableFuture<>();
                    CompletableFuture<T> taken = step.apply(own, new SubscribersWaiter(() -> false, () -> cancelled));
                    AtomicBoolean claimed = new AtomicBoolean();
                    return Mono.fromFuture(taken, true)
                            .filter(result -> !claimed.getAndSet(true))
                            .doOnCancel(() -> {
                                if (!claimed.getAndSet(true)) {
                                    cancelled.complete(null);
                                    taken.thenAccept(giveBack);
                                }
                            });
                }));
    }

    private Mono<DefaultRateLimiter> offTheLoop(List<String> rules) {
        return forSubscriber(rules).publishOn(Schedulers.boundedElastic());
    }

    private Mono<DefaultRateLimiter> forSubscriber(List<String> names) {
        return Mono.deferContextual(context -> {
            ReactiveRequest request = ReactiveRequest.in(context);
            List<Rule> asking = limiter.askingForCaller(names);
            if (request != null) {
                return (asking == null ? Mono.empty() : request.identify(asking))
                        .thenReturn(limiter.in(request, identity));
            }
            // In Spring MVC, the request is the subscribing thread's.
            DefaultRateLimiter own = limiter.in(limiter.currentRequest(), identity.pinned());
            return asking == null || identity.name() != null
                    ? Mono.just(own)
                    : LimitedWork.user(identity).map(user -> limiter.in(own.currentRequest(), user));
        });
    }
}
