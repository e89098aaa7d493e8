package dev.ratelimit.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.subscription.LookupHealth;
import java.time.Clock;
import java.time.Duration;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.context.ApplicationContext;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.test.context.event.ApplicationEvents;
import org.springframework.test.context.event.RecordApplicationEvents;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;
import org.springframework.transaction.annotation.Transactional;

@SpringBootTest
@AutoConfigureMockMvc
@AutoConfigureRateLimit
@Transactional
@RecordApplicationEvents
class WholeApplicationTest {

    private static final Client ANN = Client.of("ann");

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimitTester limits;

    @Autowired
    RateLimiter limiter;

    @Autowired
    JdbcTemplate database;

    @Autowired
    ApplicationEvents events;

    @BeforeEach
    void signUp() {
        database.update("insert into customer values ('ann', 'paid')");
    }

    @Test
    void lookupSeesTheTestsRowsAfterAnyNumberOfInventedKeys() {
        for (int i = 0; i < 200; i++) {
            get("invented-" + i);
        }
        assertThat(get("ann")).hasStatusOk().hasHeader("X-RateLimit-Limit", "5");
    }

    @Test
    void answerIsKeptUntilARefreshAResetOrItsTime() {
        assertThat(plan()).isEqualTo("paid");
        database.update("update customer set plan = 'free'");
        assertThat(plan()).isEqualTo("paid");
        limiter.refresh(ANN);
        assertThat(plan()).isEqualTo("free");

        database.update("update customer set plan = 'paid'");
        limiter.resetAll();
        assertThat(plan()).isEqualTo("paid");

        database.update("update customer set plan = 'free'");
        limits.advance(Duration.ofMinutes(1));
        assertThat(plan()).isEqualTo("free");
    }

    @Test
    void exhaustEmptiesAMonthBesideARate() {
        assertThat(get("ann")).hasStatusOk();

        limits.exhaust("api", ANN);
        limits.exhaust("api", ANN);

        assertThat(limiter.usage(ANN))
                .filteredOn(usage -> usage.rule().equals("api"))
                .extracting(Usage::used)
                .containsExactlyInAnyOrder(5L, 100L);
        assertThat(get("ann"))
                .hasStatus(429)
                .hasHeader("Retry-After", "" + Duration.ofDays(31).toSeconds());
        assertThat(shares()).containsExactly(1.0);
        assertThat(get("somebody-else")).hasStatusOk();
        limits.advance(Duration.ofDays(31).minusSeconds(1));
        assertThat(get("ann")).hasStatus(429);
        limits.advance(Duration.ofSeconds(1));
        assertThat(get("ann")).hasStatusOk();
    }

    @ParameterizedTest
    @ValueSource(strings = {"fixed-window", "sliding-counter", "sliding-log", "leaky-bucket", "permits"})
    void exhaustEmptiesEveryKindOfLimit(String rule) {
        limits.exhaust(rule, ANN);
        assertThat(limiter.tryAcquire(rule, ANN).allowed()).isFalse();

        limiter.reset(rule, ANN);
        assertThat(limiter.tryAcquire(rule, ANN).allowed()).isTrue();
    }

    @Test
    void addressStandsForTheAnonymousCaller() {
        limits.exhaust("api", Client.of("127.0.0.1"));

        assertThat(mvc.get().uri("/api")).hasStatus(429).hasHeader("Retry-After", "30");
        assertThat(mvc.get().uri("/api").remoteAddress("192.0.2.1")).hasStatusOk();
        assertThat(get("ann")).hasStatusOk();
    }

    @Test
    void exhaustedFailuresEarnTheBan() {
        limits.exhaust("login", Client.of("127.0.0.1"));

        assertThat(mvc.get().uri("/login")).hasStatus(429).hasHeader("Retry-After", "3600");
        limits.advance(Duration.ofHours(1));
        assertThat(mvc.get().uri("/login")).hasStatus(401);
    }

    @Test
    void estimateCountsAsUsedWhenItsTimeIsUp() {
        limiter.tryAcquire("tokens", ANN, 60);
        assertThat(shares()).isEmpty();

        limits.advance(Duration.ofDays(40));

        assertThat(shares()).containsExactly(0.5);
    }

    @Test
    void mistakesAreNamed() {
        assertThatThrownBy(() -> limits.exhaust("apu", ANN)).hasMessageContainingAll("no rate limit rule 'apu'", "api");
        assertThatThrownBy(() -> limits.exhaust("open", ANN)).hasMessageContaining("nothing to exhaust");
        assertThatThrownBy(() -> limits.exhaust("api", Client.of("broken"))).hasMessageContaining("not known");
        assertThatThrownBy(() -> limits.advance(Duration.ofSeconds(-1))).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void applicationIsGivenNoClock(@Autowired ApplicationContext context) {
        assertThat(context.getBeanNamesForType(Clock.class)).isEmpty();
    }

    @Nested
    class EachTest {

        @RepeatedTest(2)
        void findsNothingOfTheLast(@Autowired LiveEditor editor, @Autowired LookupHealth health) {
            assertThat(editor.history()).isEmpty();
            assertThat(health.problem()).isNull();
            assertThat(get("ann"))
                    .hasStatusOk()
                    .hasHeader("X-RateLimit-Limit", "5")
                    .hasHeader("X-RateLimit-Remaining", "4");
            assertThat(mvc.get().uri("/login")).hasStatus(401);
            assertThat(limiter.peek("permits", ANN).remaining()).isEqualTo(3);

            limits.exhaust("api", ANN);
            assertThat(get("ann"))
                    .hasStatus(429)
                    .hasHeader("Retry-After", "" + Duration.ofDays(31).toSeconds());
            assertThat(shares()).containsExactly(1.0);

            limits.advance(Duration.ofDays(3));
            limits.exhaust("permits", ANN);
            limits.exhaust("login", Client.of("127.0.0.1"));
            assertThat(mvc.get().uri("/login")).hasStatus(429);
            limiter.pause("api", ANN, Duration.ofHours(1));
            database.update("update customer set plan = 'free'");
            limiter.refresh(ANN);
            assertThat(plan()).isEqualTo("free");
            get("broken");
            assertThat(health.problem()).isNotNull();
            editor.edit(
                    Kind.RULE,
                    "api",
                    Edit.Action.SET,
                    none -> none.with(Map.of("name", "api", "limit", "1/d"), Layers.FOR_EVER),
                    Submission.by("ops"));
            editor.editThisInstance(
                    Edit.Action.SET, none -> none.with(Map.of("mode", "off"), Layers.FOR_EVER), Submission.by("ops"));
            assertThat(editor.history()).hasSize(2);
        }
    }

    private MvcTestResult get(String key) {
        return mvc.get().uri("/api").header("X-API-Key", key).exchange();
    }

    private String plan() {
        return limiter.peek("api", ANN).plan();
    }

    private Stream<Double> shares() {
        return events.stream(QuotaThresholdEvent.class).map(QuotaThresholdEvent::share);
    }
}
