package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.PrintWriter;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.event.EventListener;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

class ReservationTest {

    private static final Client ANN = Client.of("ann");
    private static final List<String> HEARD = new CopyOnWriteArrayList<>();

    private static final List<Long> WARNINGS = new CopyOnWriteArrayList<>();

    private static App app;
    private static RateLimiter limiter;

    @RestController
    static class Chat {
        @Bean
        DecisionListener listener() {
            return new DecisionListener() {
                @Override
                public void onDecision(Decision decision) {
                    HEARD.add(decision.rule() + " " + decision.outcome() + " " + decision.cost());
                }

                @Override
                public void onSettled(Decision decision, long actualCost) {
                    HEARD.add(decision.rule() + " settled " + actualCost);
                }
            };
        }

        @EventListener
        void warn(QuotaThresholdEvent event) {
            WARNINGS.add(event.used());
        }

        @GetMapping("/who")
        String who() {
            return limiter.currentClient()
                    .map(client -> client.id() + " " + client.plan())
                    .orElse("nobody");
        }

        @GetMapping({"/whole", "/api/whole"})
        String whole(@RequestParam long estimate, @RequestParam long used, @RequestParam String[] rules) {
            try (Reservation tokens = limiter.reserve(limiter.currentClient().orElseThrow(), estimate, rules)) {
                tokens.add(used);
                return "answer";
            }
        }

        @GetMapping("/api/stream")
        void stream(@RequestParam long estimate, HttpServletResponse response) throws IOException {
            PrintWriter body = response.getWriter();
            try (Reservation tokens = limiter.reserve(limiter.currentClient().orElseThrow(), estimate, "llm")) {
                body.print("answer");
                body.flush();
                tokens.add(1);
            }
        }
    }

    @BeforeAll
    static void start() {
        app = Setup.with(Chat.class)
                .set(
                        "ratelimit.response.headers=x-ratelimit,ietf-draft-11",
                        "ratelimit.client.key=header:X-API-Key",
                        "ratelimit.client.members.paid[0]=bob",
                        "ratelimit.client.unlisted=client")
                .rule("api", "path=/api/**", "limit=10/min")
                .rule("llm", "programmatic=true", "limit=1000/min, 1500/month")
                .rule("provider", "programmatic=true", "key=global", "limit=5000/min")
                .rule("streams", "programmatic=true", "limit=1 concurrent")
                .rule("warned", "programmatic=true", "limit=1000/month", "notify-at=50%")
                .rule("closed", "programmatic=true", "limit=0")
                .rule("trial", "programmatic=true", "limit=1000/min", "shadow=true")
                .rule("costly", "path=/costly", "limit=50/min, 5/month", "cost=3")
                .rule("too-costly", "path=/too-costly", "limit=50/min", "plans.free=50/min, 5/month", "cost=6")
                .start();
        limiter = app.bean(RateLimiter.class);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void forget() {
        limiter.resetAll();
        HEARD.clear();
    }

    /** The bean, and one that has only the methods which an implementation must have. */
    static Stream<RateLimiter> limiters() {
        InvocationHandler withDefaults = (self, method, arguments) -> method.isDefault()
                ? InvocationHandler.invokeDefault(self, method, arguments)
                : method.invoke(limiter, arguments);
        return Stream.of(limiter, (RateLimiter) Proxy.newProxyInstance(
                RateLimiter.class.getClassLoader(), new Class<?>[] {RateLimiter.class}, withDefaults));
    }

    @ParameterizedTest
    @MethodSource("limiters")
    void whatWasAddedIsChargedOnceInPlaceOfTheEstimate(RateLimiter any) {
        Reservation tokens = any.reserve(ANN, 900, "llm", "provider", "llm");
        assertThat(List.of(left("llm"), left("provider"))).containsExactly(100L, 4100L);

        IntStream.range(0, 300).parallel().forEach(chunk -> tokens.add(1));
        tokens.close();
        tokens.add(7);
        tokens.close();

        assertThat(List.of(left("llm"), left("provider"))).containsExactly(700L, 4700L);
    }

    @ParameterizedTest
    @MethodSource("limiters")
    void oneRulesRefusalChargesNoOther(RateLimiter any) {
        limiter.tryAcquire("provider", ANN, 4500);

        assertThat(refusal(any, 900, "llm", "streams", "provider").rule()).isEqualTo("provider");

        assertThat(List.of(left("llm"), left("streams"), left("provider"))).containsExactly(1000L, 1L, 500L);
    }

    @ParameterizedTest
    @MethodSource("limiters")
    void anEstimateAboveTheCapacityTakesTheCapacity(RateLimiter any) {
        try (Reservation tokens = any.reserve(ANN, 4000, "llm", "provider")) {
            assertThat(List.of(left("llm"), left("provider"))).containsExactly(0L, 1000L);
            tokens.add(50);
        }

        assertThat(List.of(left("llm"), left("provider"))).containsExactly(950L, 4950L);
        assertThat(refusal(any, 4000, "llm").outcome()).isEqualTo(Outcome.REFUSED);
        assertThat(refusal(any, 4000, "closed").outcome()).isEqualTo(Outcome.NO_QUOTA);
    }

    @ParameterizedTest
    @MethodSource("limiters")
    void aCallerInDebtCannotGoOnWithAnEstimateOfZero(RateLimiter any) {
        try (Reservation tokens = any.reserve(ANN, 0, "llm")) {
            tokens.add(Long.MAX_VALUE);
            tokens.add(Long.MAX_VALUE);
        }

        assertThat(refusal(any, 0, "llm").outcome()).isEqualTo(Outcome.REFUSED);
    }

    @ParameterizedTest
    @MethodSource("limiters")
    void aPermitIsHeldUntilTheClose(RateLimiter any) {
        Reservation first = any.reserve(ANN, 900, "streams");
        assertThat(refusal(any, 1, "streams").rule()).isEqualTo("streams");

        first.close();

        assertThat(left("streams")).isEqualTo(1);
    }

    @ParameterizedTest
    @MethodSource("limiters")
    void badArgumentsChargeNothing(RateLimiter any) {
        assertThatIllegalArgumentException().isThrownBy(() -> any.reserve(ANN, -1, "llm"));
        assertThatIllegalArgumentException().isThrownBy(() -> any.reserve(ANN, 1));
        try (Reservation tokens = any.reserve(ANN, 5, "llm")) {
            assertThatIllegalArgumentException().isThrownBy(() -> tokens.add(-1));
            assertThatIllegalArgumentException().isThrownBy(() -> tokens.set(-1));
        }
        assertThatThrownBy(() -> any.reserve(ANN, 5, "llm", "lmm")).isInstanceOf(RuntimeException.class);

        assertThat(left("llm")).isEqualTo(1000);
    }

    @Test
    void listenersHearTheEstimateAndThenTheTotal() {
        try (Reservation tokens = limiter.reserve(ANN, 900, "llm")) {
            tokens.add(70);
            tokens.set(60);
        }

        assertThat(HEARD).containsExactly("llm ALLOWED 900", "llm settled 60");
        assertThat(left("llm")).isEqualTo(940);
    }

    @Test
    void aWarningGoesByWhatWasUsedAndByNoEstimate() {
        limiter.reserve(ANN, 900, "warned").close();
        refusal(limiter, 900, "warned", "closed");
        try (Reservation tokens = limiter.reserve(ANN, 100, "warned")) {
            tokens.add(600);
        }

        // An estimate that nobody closed would hold the warning back for five seconds.
        await().atMost(Duration.ofSeconds(4))
                .untilAsserted(() -> assertThat(WARNINGS).containsExactly(600L));
    }

    @Test
    void aShadowRuleCountsWhatWasUsed() {
        for (long used : List.of(60L, 60L, 1L)) {
            int before = HEARD.size();
            try (Reservation tokens = limiter.reserve(ANN, 900, "trial")) {
                tokens.add(used);
            }
            await().until(() -> HEARD.size() > before);
        }

        assertThat(HEARD).containsExactly("trial ALLOWED 900", "trial ALLOWED 900", "trial WOULD_REFUSE 0");
    }

    @Test
    void theCurrentClientIsTheRequestsCaller() {
        assertThat(app.get("/who", "X-API-Key", "ann").body()).isEqualTo("ann free");
        assertThat(app.get("/who", "X-API-Key", "bob").body()).isEqualTo("bob paid");
        assertThat(app.get("/who").body()).isEqualTo("nobody");
        assertThat(limiter.currentClient()).isEmpty();
    }

    @Test
    void aStreamsHeadersShowTheTightestLimit() {
        Reply small = get("/api/stream?estimate=10");
        assertThat(small.number("X-RateLimit-Limit")).isEqualTo(10);
        assertThat(small.header("RateLimit")).contains("\"api\";r=9", "\"llm/1min\";r=990", "\"llm/month\";r=1490");

        Reply large = get("/api/stream?estimate=900");
        assertThat(large.number("X-RateLimit-Limit")).isEqualTo(1000);
        assertThat(large.remaining()).isEqualTo(99);
    }

    @ParameterizedTest
    @CsvSource({"/whole, 20, 980", "/api/whole, 0, 1000", "/whole, 900, 100", "/whole, 1200, 0"})
    void aReservationThatIsClosedBeforeTheReplyShowsWhatIsReallyLeft(String path, long used, long left) {
        Reply reply = get(path + "?rules=provider,llm&estimate=900&used=" + used);

        assertThat(reply.status()).isEqualTo(200);
        assertThat(reply.number("X-RateLimit-Limit")).isEqualTo(1000);
        assertThat(reply.remaining()).isEqualTo(left);
    }

    @Test
    void aRefusalsBodyTellsASpentMinuteFromASpentMonth() {
        String path = "/api/whole?rules=llm&estimate=600&used=600";
        get(path);
        assertThat(limitIn(get(path))).isEqualTo("1000/min");

        Setup.advance(app, 60);
        get(path);
        assertThat(limitIn(get(path))).isEqualTo("1500/month");

        get("/costly");
        assertThat(limitIn(get("/too-costly"))).isEqualTo("5/month");
        assertThat(limitIn(get("/costly"))).isEqualTo("5/month");
        assertThat(limitIn(get("/whole?rules=closed&estimate=1&used=1"))).isEqualTo("0");
    }

    private static String limitIn(Reply refusal) {
        assertThat(refusal.status()).isEqualTo(429);
        return refusal.json().path("limit").asString();
    }

    private static Reply get(String path) {
        return app.get(path, "X-API-Key", "ann");
    }

    private static Decision refusal(RateLimiter any, long estimate, String... rules) {
        return catchThrowableOfType(RateLimitExceededException.class, () -> any.reserve(ANN, estimate, rules))
                .decision();
    }

    private static long left(String rule) {
        return Setup.left(app, rule, "ann");
    }
}
