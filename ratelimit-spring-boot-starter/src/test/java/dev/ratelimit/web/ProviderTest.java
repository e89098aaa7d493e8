package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.ratelimit.Client;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import java.io.IOException;
import java.io.InputStream;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.http.client.ClientHttpRequestInterceptor;
import org.springframework.http.client.ClientHttpResponse;
import org.springframework.http.client.JdkClientHttpRequestFactory;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.HttpStatusCodeException;
import org.springframework.web.client.ResourceAccessException;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestClientException;
import org.springframework.web.client.RestTemplate;
import org.springframework.web.client.support.RestClientAdapter;
import org.springframework.web.service.annotation.GetExchange;
import org.springframework.web.service.invoker.HttpServiceProxyFactory;

class ProviderTest {

    private static final Client ANY = Client.of("any");

    private static final JdkClientHttpRequestFactory JDK = new JdkClientHttpRequestFactory();

    private static Provider provider;
    private static App app;
    private static RateLimiter limiter;

    interface Carrier {
        @GetExchange("/200")
        String book();
    }

    @RestController
    static class Shop {
        @GetMapping("/ship/{rule}")
        String ship(@PathVariable String rule, @RequestParam String answer) {
            return get(rule, answer);
        }

        @ExceptionHandler(RestClientException.class)
        String providerFailed() {
            return "handled";
        }
    }

    @BeforeAll
    static void start() {
        provider = new Provider();
        app = App.start(
                Shop.class,
                "ratelimit.response.headers=x-ratelimit,ietf-draft-12",
                "ratelimit.rules.shop.path=/ship/**",
                "ratelimit.rules.shop.limit=50/d",
                "ratelimit.rules.carrier.programmatic=true",
                "ratelimit.rules.carrier.key=global",
                "ratelimit.rules.carrier.limit=3/d",
                "ratelimit.rules.patient.programmatic=true",
                "ratelimit.rules.patient.key=global",
                "ratelimit.rules.patient.limit=5/s burst 1",
                "ratelimit.rules.patient.max-wait=30s",
                "ratelimit.rules.single.programmatic=true",
                "ratelimit.rules.single.key=global",
                "ratelimit.rules.single.limit=1 concurrent",
                "ratelimit.rules.tenants.programmatic=true",
                "ratelimit.rules.tenants.limit=2/d",
                "ratelimit.rules.trial.programmatic=true",
                "ratelimit.rules.trial.limit=1/d",
                "ratelimit.rules.trial.shadow=true");
        limiter = app.bean(RateLimiter.class);
    }

    @AfterAll
    static void stop() {
        app.close();
        provider.close();
    }

    @BeforeEach
    void forget() {
        limiter.resetAll();
    }

    @Test
    @SuppressWarnings("removal") // Applications still have a RestTemplate.
    void everyKindOfClientSharesTheRuleAndARefusedCallIsNotSent() {
        RestTemplate template = new RestTemplate();
        template.getInterceptors().add(RateLimitInterceptor.of(limiter, "carrier"));
        Carrier carrier = HttpServiceProxyFactory.builderFor(RestClientAdapter.create(client("carrier")))
                .build()
                .createClient(Carrier.class);
        int before = provider.calls();

        assertThat(get("carrier", "/200")).isEqualTo("from the provider");
        assertThat(template.getForObject(provider.url() + "/200", String.class)).isEqualTo("from the provider");
        assertThat(carrier.book()).isEqualTo("from the provider");

        assertThatThrownBy(carrier::book).isInstanceOf(RateLimitExceededException.class);
        assertThat(provider.calls() - before).isEqualTo(3);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachTenantIsLimitedAndPausedApart(boolean streamed) {
        RateLimitInterceptor limit = RateLimitInterceptor.of(
                limiter, "tenants", request -> Client.of(request.getHeaders().getFirst("Workspace")));
        RestClient.Builder builder = RestClient.builder().baseUrl(provider.url());
        RestClient client = (streamed
                        ? builder.requestFactory(limit.around(JDK))
                        : builder.requestFactory(JDK).requestInterceptor(limit))
                .build();
        BiConsumer<String, String> call = (tenant, answer) ->
                client.get().uri(answer).header("Workspace", tenant).retrieve().toBodilessEntity();
        int before = provider.calls();

        assertThatThrownBy(() -> call.accept("paused", "/429/60")).isInstanceOf(RateLimitExceededException.class);
        call.accept("busy", "/200");
        call.accept("busy", "/200");

        assertThatThrownBy(() -> call.accept("paused", "/200")).isInstanceOf(RateLimitExceededException.class);
        assertThatThrownBy(() -> call.accept("busy", "/200")).isInstanceOf(RateLimitExceededException.class);
        assertThatThrownBy(() -> call.accept("", "/200")).hasMessageContaining("blank");
        call.accept("quiet", "/200");
        assertThat(provider.calls() - before).isEqualTo(4);
    }

    @Test
    void callsWaitForTheirTurns() {
        Instant start = Instant.now();

        for (int i = 0; i < 4; i++) {
            get("patient", "/200");
        }

        assertThat(Instant.now()).isAfter(start.plusMillis(590));
    }

    @ParameterizedTest
    @ValueSource(ints = {403, 429, 503, 529})
    void retryAfterPausesTheRuleAndTheCallerGets503WithNoneOfItsFigures(int status) {
        Reply told = app.get("/ship/carrier?answer=/" + status + "/600");
        int sent = provider.calls();
        Reply next = app.get("/ship/carrier?answer=/200");

        assertThat(told.number("Retry-After")).isEqualTo(600);
        assertThat(next.number("Retry-After")).isBetween(540L, 600L);
        assertThat(provider.calls()).isEqualTo(sent);
        assertUnavailable(told);
        assertUnavailable(next);
    }

    @Test
    void theCallerGets503WhenThereIsNoTurn() {
        assertThat(app.statuses(3, "/ship/carrier?answer=/200")).containsOnly(200);

        Reply refused = app.get("/ship/carrier?answer=/200");

        assertUnavailable(refused);
        assertThat(refused.number("Retry-After")).isBetween(28_000L, 28_800L);
    }

    @Test
    void theProvidersAnswerIsTheCause() {
        RateLimitExceededException refusal = refusal("carrier", "/429/86400");

        assertThat(refusal.decision().outcome()).isEqualTo(Outcome.PAUSED);
        assertThat(refusal.decision().retryAfter()).hasHours(1);
        assertThat(refusal.getCause())
                .isInstanceOfSatisfying(
                        HttpStatusCodeException.class,
                        answer -> assertThat(answer.getResponseBodyAsString()).isEqualTo("from the provider"));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/429", "/503/soon", "/500/600", "/403", "/403?x-ratelimit-remaining=7&x-ratelimit-reset=600"})
    void otherErrorsStayTheApplicationsOwn(String answer) {
        assertThat(app.get("/ship/carrier?answer=" + answer.replace("&", "%26")).body())
                .isEqualTo("handled");
        assertThat(limiter.peek("carrier", ANY).allowed()).isTrue();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            /403?x-ratelimit-remaining=0&x-ratelimit-reset=600                       | 600
            /429/9?retry-after-ms=8500                                               | 8.5
            /429/9?x-ratelimit-remaining=0&x-ratelimit-reset=600                     | 9
            /429?x-ratelimit-remaining-requests=0&x-ratelimit-reset-requests=6m0s    | 360
            /429?RateLimit=api;a=0;w=30                                              | 30
            """)
    void aRefusalPausesHoweverTheProviderSaysToWait(String answer, double seconds) {
        assertThat(refusal("carrier", answer).decision().retryAfter()).hasMillis((long) (seconds * 1000));
        assertThat(limiter.peek("carrier", ANY).outcome()).isEqualTo(Outcome.PAUSED);
    }

    @Test
    void anAnswerThatUsesUpTheQuotaIsDeliveredAndHoldsTheNextCallBack() {
        assertThat(get("carrier", "/200?x-ratelimit-remaining=0&x-ratelimit-reset=600"))
                .isEqualTo("from the provider");

        assertThat(refusal("carrier", "/200")).hasNoCause();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/202/600", "/200?x-ratelimit-remaining=0&x-ratelimit-reset=1", "/200?x-ratelimit-reset=600"})
    void otherAnswersPauseNothing(String answer) {
        get("carrier", answer);

        assertThat(limiter.peek("carrier", ANY).allowed()).isTrue();
    }

    @Test
    void anErrorThatAnOuterInterceptorDropsKeepsNoPermit() throws IOException {
        try (ClientHttpResponse dropped = dropped("/502")) {
            assertThat(get("single", "/200")).isEqualTo("from the provider");
            assertThat(dropped.getBody()).hasContent("from the provider");
        }
    }

    @Test
    void aSuccessThatAnOuterInterceptorDropsKeepsItsPermitBriefly() throws IOException {
        try (ClientHttpResponse dropped = dropped("/200")) {
            Awaitility.await().until(() -> limiter.peek("single", ANY).allowed());
            assertThat(dropped.getBody()).hasContent("from the provider");
        }
    }

    @Test
    void aResponseThatIsReadToItsEndKeepsNoPermit() throws IOException {
        try (ClientHttpResponse dropped = dropped("/200")) {
            dropped.getBody().readAllBytes();
            assertThat(get("single", "/200")).isEqualTo("from the provider");
        }
    }

    @Test
    void aSlowReaderKeepsItsPermit() throws IOException {
        try (InputStream body = client("single").get().uri("/200").retrieve().body(InputStream.class)) {
            assertThat(body.read()).isEqualTo('f');
            Awaitility.await()
                    .during(Duration.ofMillis(2500))
                    .until(() -> !limiter.peek("single", ANY).allowed());
        }
    }

    @Test
    void aShortPauseIsWaitedOut() {
        Instant start = Instant.now();
        refusal("patient", "/429/1");

        assertThat(get("patient", "/200")).isEqualTo("from the provider");
        assertThat(Instant.now()).isAfter(start.plusMillis(990));
    }

    @Test
    void aPermitIsHeldWhileTheBodyIsReadAndComesBackHoweverTheCallEnds() throws IOException {
        try (InputStream body = client("single").get().uri("/200").retrieve().body(InputStream.class)) {
            assertThat(refusal("single", "/200")).hasNoCause();
            assertThat(body).hasContent("from the provider");
        }
        assertThatThrownBy(() -> get("single", "/500")).isInstanceOf(HttpStatusCodeException.class);
        assertThatThrownBy(() -> get("single", "/hang-up")).isInstanceOf(ResourceAccessException.class);
        assertThat(refusal("single", "/429/0")).hasCauseInstanceOf(HttpStatusCodeException.class);
        assertThat(get("single", "/200")).isEqualTo("from the provider");
    }

    @Test
    void aShadowRuleHoldsNoCallBack() {
        refusal("trial", "/429/600");

        assertThat(get("trial", "/200")).isEqualTo("from the provider");
    }

    @Test
    void badArgumentsAreReported() {
        assertThatIllegalArgumentException().isThrownBy(() -> RateLimitInterceptor.of(limiter, " "));
        assertThatIllegalArgumentException().isThrownBy(() -> limiter.pause("carrier", ANY, Duration.ofSeconds(-1)));
        assertThatIllegalArgumentException()
                .isThrownBy(() -> get("courier", "/200"))
                .withMessageContaining("no rate limit rule 'courier'");
    }

    /** The response that an outer interceptor got, and did not close when it threw. */
    private static ClientHttpResponse dropped(String answer) {
        List<ClientHttpResponse> dropped = new ArrayList<>();
        ClientHttpRequestInterceptor outer = (request, body, execution) -> {
            dropped.add(execution.execute(request, body));
            throw new IllegalStateException();
        };
        RestClient client = client("single")
                .mutate()
                .requestInterceptors(all -> all.add(0, outer))
                .build();
        assertThatThrownBy(() -> client.get().uri(answer).retrieve().toBodilessEntity())
                .isInstanceOf(IllegalStateException.class);
        return dropped.get(0);
    }

    private static void assertUnavailable(Reply reply) {
        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.json().path("type").asString()).endsWith("#temporary-reduced-capacity");
        assertThat(reply.header("X-RateLimit-Limit")).isNull();
        assertThat(reply.header("RateLimit")).isNull();
    }

    private static RateLimitExceededException refusal(String rule, String answer) {
        RateLimitExceededException refusal =
                catchThrowableOfType(RateLimitExceededException.class, () -> get(rule, answer));
        assertThat(refusal).isNotNull();
        return refusal;
    }

    private static String get(String rule, String answer) {
        return client(rule).get().uri(answer).retrieve().body(String.class);
    }

    private static RestClient client(String rule) {
        return RestClient.builder()
                .requestFactory(JDK)
                .baseUrl(provider.url())
                .requestInterceptor(RateLimitInterceptor.of(limiter, rule))
                .build();
    }
}
