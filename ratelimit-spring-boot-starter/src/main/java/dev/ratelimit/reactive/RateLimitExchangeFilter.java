package dev.ratelimit.reactive;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.internal.provider.Permit;
import dev.ratelimit.internal.provider.ProviderRule;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.springframework.core.io.buffer.DataBufferUtils;
import org.springframework.web.reactive.function.client.ClientRequest;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Keeps the calls of a {@code WebClient} within a provider's limit, as {@code RateLimitInterceptor} does for a {@code
 * RestClient}. Thread-safe.
 *
 * <p>Each subscription waits for its turn without holding a thread, and holds a {@code concurrent} permit until the response's
 * body ends or it is cancelled. A call that gets no turn, or that the provider refuses with a time to wait, ends in {@link
 * RateLimitExceededException} with the outcome {@link Decision.Outcome#PAUSED}. No call is sent twice.
 */
public final class RateLimitExchangeFilter implements ExchangeFilterFunction {

    private final ReactiveRateLimiter limiter;
    private final ProviderRule<ClientRequest> rule;

    private RateLimitExchangeFilter(ReactiveRateLimiter limiter, ProviderRule<ClientRequest> rule) {
        this.limiter = limiter;
        this.rule = rule;
    }

    /**
     * Counts all calls together under this rule, as one client whose id is the rule's name.
     *
     * @throws IllegalArgumentException if the name is blank. An unknown rule is reported by the first call
     */
    public static RateLimitExchangeFilter of(ReactiveRateLimiter limiter, String rule) {
        return of(limiter, rule, request -> Client.of(rule));
    }

    /**
     * Limits and pauses each tenant apart. The rule must not have {@code key: global}, which ignores the tenant.
     *
     * @param tenants names the tenant of a request that is about to be sent. If it throws, the request is not sent
     * @throws IllegalArgumentException if the name is blank. An unknown rule is reported by the first call
     */
    public static RateLimitExchangeFilter of(
            ReactiveRateLimiter limiter, String rule, Function<ClientRequest, Client> tenants) {
        return new RateLimitExchangeFilter(
                Objects.requireNonNull(limiter, "limiter"), new ProviderRule<>(rule, tenants));
    }

    @Override
    public Mono<ClientResponse> filter(ClientRequest request, ExchangeFunction next) {
        return Mono.defer(() -> {
            Client client = rule.tenantOf(request);
            Mono<ClientResponse> call =
                    Mono.defer(() -> next.exchange(request)).flatMap(response -> heed(response, client));
            return limiter.tryAcquire(rule.name(), client).flatMap(turn -> {
                rule.check(turn);
                return Permit.mayBeIn(turn) ? holding(turn, call) : call;
            });
        });
    }

    private Mono<ClientResponse> heed(ClientResponse response, Client client) {
        ProviderRule.Pause pause =
                rule.pauseFor(response.statusCode().value(), response.headers().asHttpHeaders());
        if (pause == null) {
            return Mono.just(response);
        }
        Mono<Void> paused = limiter.pause(rule.name(), client, pause.length());
        RateLimitExceededException refusal = pause.refusal();
        if (refusal == null) {
            return paused.thenReturn(response);
        }
        ClientResponse cut = response.mutate()
                .body(body -> DataBufferUtils.takeUntilByteCount(body, ProviderRule.MOST_BODY_BYTES))
                .build();
        return paused.then(cut.createException()).flatMap(answer -> Mono.error(refusal.initCause(answer)));
    }

    private static Mono<ClientResponse> holding(Decision turn, Mono<ClientResponse> call) {
        Permit permit = new Permit(turn);
        permit.waitsForProvider();
        // Off the event loop, releasing waits for the store, so the subscriber's next call finds the permit there.
        Mono<Void> release = Mono.<Void>fromRunnable(permit::release).subscribeOn(Schedulers.boundedElastic());
        AtomicBoolean answered = new AtomicBoolean();
        return call.flatMap(response -> {
                    if (response.statusCode().isError()) {
                        return release.thenReturn(response);
                    }
                    answered.set(true);
                    permit.waitsToBeOpened();
                    return Mono.just(response.mutate()
                            .body(body -> body.doOnSubscribe(opened -> permit.waitsForProvider())
                                    .onErrorResume(failure -> release.then(Mono.error(failure)))
                                    .concatWith(release.then(Mono.empty()))
                                    .doOnCancel(permit::release))
                            .build());
                })
                .onErrorResume(failure -> release.then(Mono.error(failure)))
                // Some operators cancel once they have the response, whose body is still to be read.
                .doOnCancel(() -> {
                    if (!answered.get()) {
                        permit.release();
                    }
                });
    }
}
