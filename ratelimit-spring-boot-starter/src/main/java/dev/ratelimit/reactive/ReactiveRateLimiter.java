package dev.ratelimit.reactive;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Reservation;
import dev.ratelimit.Usage;
import java.time.Duration;
import java.util.List;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/**
 * {@code RateLimiter} for code that must not block, with the same rules, buckets and meanings. Inject it as a bean wherever
 * Reactor is; it is thread-safe. Each subscription is a call of its own, and a wait for a turn holds no thread. Cancelling gives
 * back the permit and the place in the queue. An unknown rule is an error signal of {@link IllegalArgumentException}.
 *
 * <p>On an event loop, {@link Decision#release}, {@link Decision#settle} and {@link Reservation#close} do not wait for
 * the store. {@code RateLimiter.refresh} never does, so it is not repeated here.
 */
public interface ReactiveRateLimiter {

    /** As {@code RateLimiter.tryAcquire(String, Client)}. A permit is the subscriber's to release. */
    Mono<Decision> tryAcquire(String rule, Client client);

    /** As {@code RateLimiter.tryAcquire(String, Client, long)}. */
    Mono<Decision> tryAcquire(String rule, Client client, long cost);

    /**
     * Subscribes to the work as an annotated method would: refuses it, counts how it ends, and releases its permit. A refusal
     * is an error signal of {@code RateLimitExceededException}.
     */
    default <T> Mono<T> call(String rule, Client client, Mono<T> work) {
        return call(rule, client, work.flux()).singleOrEmpty();
    }

    /** As {@link #call(String, Client, Mono)}. The permit is held until the last item. */
    <T> Flux<T> call(String rule, Client client, Flux<T> work);

    /** As {@code RateLimiter.reserve}. A refusal is an error signal of {@code RateLimitExceededException}. */
    Mono<Reservation> reserve(Client client, long estimate, String... rules);

    /** The caller of the WebFlux request in the subscriber's context. Empty outside one, and for a caller who counts by address. */
    Mono<Client> currentClient();

    /** As {@code RateLimiter.peek}. */
    Mono<Decision> peek(String rule, Client client);

    /** As {@code RateLimiter.usage}. */
    Mono<List<Usage>> usage(Client client);

    /** As {@code RateLimiter.pause}. */
    Mono<Void> pause(String rule, Client client, Duration duration);

    /** As {@code RateLimiter.reset}. */
    Mono<Void> reset(String rule, Client client);
}
