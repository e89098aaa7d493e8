package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.ratelimit.Client;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.reactive.RateLimitExchangeFilter;
import dev.ratelimit.reactive.ReactiveRateLimiter;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Wait;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.http.HttpStatus;
import org.springframework.web.reactive.function.client.ClientResponse;
import org.springframework.web.reactive.function.client.ExchangeFunction;
import org.springframework.web.reactive.function.client.WebClient;
import org.springframework.web.reactive.function.client.WebClientRequestException;
import org.springframework.web.reactive.function.client.WebClientResponseException;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

@Tag("servers")
class ExchangeFilterTest {

    private static final Client ANY = Client.of("any");

    private static RedisProcess redis;
    private static Provider provider;
    private static App app;
    private static RateLimiter limiter;
    private static ReactiveRateLimiter reactive;

    static class Empty {}

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        provider = new Provider();
        app = App.start(
                Empty.class,
                "ratelimit.store=redis",
                "ratelimit.redis.url=" + redis.url(),
                "ratelimit.redis.timeout=10s",
                "ratelimit.rules.carrier.programmatic=true",
                "ratelimit.rules.carrier.key=global",
                "ratelimit.rules.carrier.limit=2/d",
                "ratelimit.rules.patient.programmatic=true",
                "ratelimit.rules.patient.key=global",
                "ratelimit.rules.patient.limit=10/s burst 1",
                "ratelimit.rules.patient.max-wait=30s",
                "ratelimit.rules.single.programmatic=true",
                "ratelimit.rules.single.key=global",
                "ratelimit.rules.single.limit=1 concurrent",
                "ratelimit.rules.tenants.programmatic=true",
                "ratelimit.rules.tenants.limit=5/d");
        limiter = app.bean(RateLimiter.class);
        reactive = app.bean(ReactiveRateLimiter.class);
    }

    @AfterAll
    static void stop() {
        app.close();
        provider.close();
        redis.close();
    }

    @BeforeEach
    void forget() {
        limiter.resetAll();
    }

    @Test
    void eachSubscriptionCountsAndOneWithoutATurnIsNotSent() {
        Mono<String> call = get("carrier", "/200");
        int before = provider.calls();
        assertThat(call.repeat(1).collectList().block()).containsExactly("from the provider", "from the provider");

        assertThat(refusalOf(call).decision().outcome()).isEqualTo(Outcome.PAUSED);
        assertThat(provider.calls()).isEqualTo(before + 2);
    }

    @Test
    void callsWaitForTheirTurns() {
        long start = System.nanoTime();

        assertThat(Flux.range(0, 4)
                        .flatMap(each -> get("patient", "/200"))
                        .count()
                        .block())
                .isEqualTo(4);

        assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(250));
    }

    @Test
    void aProvidersRefusalPausesTheRuleAndKeepsItsWords() {
        RateLimitExceededException refusal = refusalOf(get("carrier", "/429/600"));

        assertThat(refusal.decision().retryAfter()).isEqualTo(Duration.ofMinutes(10));
        assertThat(refusal.getCause())
                .isInstanceOfSatisfying(
                        WebClientResponseException.TooManyRequests.class,
                        answer -> assertThat(answer.getResponseBodyAsString()).isEqualTo("from the provider"));
        assertThat(limiter.peek("carrier", ANY).outcome()).isEqualTo(Outcome.PAUSED);
    }

    @Test
    void onlyTheStartOfALongRefusalIsKept() {
        ExchangeFunction wordy = request -> Mono.just(ClientResponse.create(HttpStatus.SERVICE_UNAVAILABLE)
                .header("Retry-After", "60")
                .body("x".repeat(20_000))
                .build());

        Throwable cause =
                refusalOf(get(client("carrier").exchangeFunction(wordy), "/")).getCause();

        assertThat(((WebClientResponseException) cause).getResponseBodyAsByteArray())
                .hasSize(8192);
    }

    @Test
    void anAnswerThatSpendsTheQuotaArrivesAndPauses() {
        assertThat(get("carrier", "/200?x-ratelimit-remaining=0&x-ratelimit-reset=600")
                        .block())
                .isEqualTo("from the provider");

        assertThat(limiter.peek("carrier", ANY).outcome()).isEqualTo(Outcome.PAUSED);
    }

    @Test
    void tenantsArePausedApart() {
        WebClient.Builder tenants = WebClient.builder()
                .filter(RateLimitExchangeFilter.of(
                        reactive, "tenants", request -> Client.of(request.url().getQuery())));

        refusalOf(get(tenants, "/429/600?tenant=a"));

        assertThat(refusalOf(get(tenants, "/200?tenant=a"))).hasNoCause();
        assertThat(get(tenants, "/200?tenant=b").block()).isEqualTo("from the provider");
    }

    @Test
    void theNextCallFindsThePermitHoweverTheLastEnded() {
        assertThat(get("single", "/200").repeat(19).count().block()).isEqualTo(20);
        assertThatThrownBy(get("single", "/500")::block).isInstanceOf(WebClientResponseException.class);
        assertThatThrownBy(get("single", "/hang-up")::block).isInstanceOf(WebClientRequestException.class);
        client("single")
                .build()
                .get()
                .uri(provider.url() + "/200")
                .retrieve()
                .toBodilessEntity()
                .block();

        assertThat(limiter.peek("single", ANY).allowed()).isTrue();
    }

    @Test
    void cancellingGivesThePermitBackBeforeOrAfterTheHead() {
        AtomicBoolean waiting = new AtomicBoolean();
        List<ExchangeFunction> stalling = List.of(
                request -> Mono.<ClientResponse>never().doOnSubscribe(sent -> waiting.set(true)),
                request -> Mono.just(ClientResponse.create(HttpStatus.OK)
                        .body(body -> body.concatWith(Flux.never()).doOnSubscribe(read -> waiting.set(true)))
                        .build()));
        for (ExchangeFunction stalled : stalling) {
            Disposable call =
                    get(client("single").exchangeFunction(stalled), "/").subscribe();
            Wait.until("the call waits for the provider", () -> waiting.getAndSet(false));
            assertThat(limiter.peek("single", ANY).allowed()).isFalse();

            call.dispose();

            Wait.until("the permit is back", () -> limiter.peek("single", ANY).allowed());
        }
    }

    @Test
    void aResponseThatAnOuterFilterDropsGivesThePermitBack() {
        WebClient.Builder dropping = WebClient.builder()
                .filter((request, next) -> next.exchange(request).then(Mono.error(new IllegalStateException())))
                .filter(RateLimitExchangeFilter.of(reactive, "single"));

        assertThatThrownBy(get(dropping, "/200")::block).isInstanceOf(IllegalStateException.class);

        Wait.until("the permit is back", () -> limiter.peek("single", ANY).allowed());
    }

    @Test
    void anUnknownRuleIsAnError() {
        assertThatThrownBy(get("carier", "/200")::block).hasMessageContaining("no rate limit rule 'carier'");
    }

    private static RateLimitExceededException refusalOf(Mono<?> call) {
        return catchThrowableOfType(RateLimitExceededException.class, call::block);
    }

    private static WebClient.Builder client(String rule) {
        return WebClient.builder().filter(RateLimitExchangeFilter.of(reactive, rule));
    }

    private static Mono<String> get(String rule, String path) {
        return get(client(rule), path);
    }

    private static Mono<String> get(WebClient.Builder client, String path) {
        return client.build().get().uri(provider.url() + path).retrieve().bodyToMono(String.class);
    }
}
