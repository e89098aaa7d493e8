package dev.ratelimit.promises;

import static java.time.temporal.ChronoUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.app.App;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** What release 0.2.0 stored for {@link PaidShop} opens whole. Each test has clients of its own. */
@Tag("servers")
class PaidShopDataTest {

    private static final Snapshot RELEASED = new Snapshot(Released.lines("0.2.0/redis-contents.txt"));
    private static final Instant A_FIRST = Instant.parse("2026-01-01T00:00:00Z");

    @AutoClose
    private static RedisProcess redis;

    @AutoClose
    private static App app;

    private static RateLimiter limiter;
    private static JsonNode overview;

    @BeforeAll
    static void startOnTheReleasesData() {
        redis = RedisProcess.start();
        RELEASED.restore(redis);
        app = PaidShop.start(redis);
        limiter = app.bean(RateLimiter.class);
        // Before any test adds traffic or history.
        overview = app.get("/actuator/ratelimit").json();
    }

    @Test
    void monthsSpentUnderTwoRulesOfThePlanAreSummed() {
        assertThat(app.get("/reads", "X-API-Key", "ann").status()).isEqualTo(200);

        assertThat(month("ann", "reads").used()).isEqualTo(7 + 4 + 1);
        assertThat(month("ann", "writes").used()).isEqualTo(7 + 4 + 1);
    }

    @Test
    void aMonthStillEndsOnTheCustomersRenewalDate() {
        assertThat(app.get("/reads", "X-API-Key", "rita").status()).isEqualTo(200);

        assertMonth(month("rita", "reads"), 5 + 1, PaidShop.RENEWAL);
    }

    @Test
    void aRulesOwnMonthStaysApartFromThePlans() {
        assertThat(app.get("/reports", "X-API-Key", "bob").remaining()).isEqualTo(20 - 3 - 1);

        assertMonth(month("bob", "reports"), 3 + 1, A_FIRST);
        assertMonth(month("bob", "reads"), 6, A_FIRST);
    }

    @Test
    void aPermitUnderARulesOwnLimitIsStillHeld() {
        renewLeases();

        assertThat(app.get("/exports", "X-API-Key", "carl").status()).isEqualTo(429);
        assertThat(app.get("/exports", "X-API-Key", "cleo").status()).isEqualTo(200);
    }

    @Test
    void permitsUnderThePlansLimitAreStillHeld() {
        renewLeases();

        assertThat(app.get("/reads", "X-API-Key", "dora").status()).isEqualTo(429);
    }

    @Test
    void pausesHoldForTheTimeThatWasLeft() {
        assertPaused(limiter.tryAcquire("carrier", Client.of("anyone")), Duration.ofHours(5));
        assertPaused(limiter.tryAcquire("tenants", Client.of("acme")), Duration.ofHours(3));
        assertThat(limiter.tryAcquire("tenants", Client.of("other")).allowed()).isTrue();
    }

    @Test
    void theFleetRemembersItsLastHour() {
        assertThat(overview.get("instances").findValuesAsString("release"))
                .hasSize(2)
                .contains("0.2.0");
        assertThat(overview.at("/rules/reads/fleetCounts/allowed").asInt()).isEqualTo(20);
        assertThat(overview.at("/rules/scarce/fleetCounts/refused").asInt()).isEqualTo(3);
        assertThat(overview.at("/traffic/allowed")
                        .valueStream()
                        .mapToInt(JsonNode::asInt)
                        .sum())
                .isEqualTo(29);

        JsonNode eve = app.get("/actuator/ratelimitclients?client=eve").json();
        JsonNode refusal = eve.at("/recentRefusals/0");
        assertThat(texts(refusal, "/count", "/rule", "/plan", "/limit", "/outcome", "/method", "/route"))
                .containsExactly("3", "scarce", "paid", "1/366d", "refused", "GET", "/scarce");
        assertIn(refusal.get("when"), Duration.ZERO);
        assertThat(app.get("/actuator/ratelimitclients")
                        .json()
                        .get("fleetMostRefused")
                        .findValues("handle"))
                .contains(eve.get("handle"));
    }

    @Test
    void liveRulesAndPlansApplyInFull() {
        assertThat(overview.get("overridesNotApplied")).isEmpty();
        assertThat(texts(overview, "/rules/books/limit", "/rules/books/status")).containsExactly("30/month", "503");
        assertThat(overview.at("/rules/books/notifyAt").toString()).contains("50%");
        assertThat(app.get("/books", "X-API-Key", "flo").remaining()).isEqualTo(29);
        assertThat(app.get("/actuator/ratelimit/plans/gold")
                        .json()
                        .get("extends")
                        .asString())
                .isEqualTo("paid");
        assertThat(month("gus", "reads").limit()).isEqualTo("5000/month");
    }

    @Test
    void temporaryChangesKeepTheirEndsAndWhatFollows() {
        assertThat(texts(overview, "/mode", "/temporary/mode/then", "/temporary/scale/then"))
                .containsExactly("enforce", "shadow", "3");
        assertIn(overview.at("/temporary/mode/until"), Duration.ofDays(5));
        assertThat(texts(overview, "/rules/edited/limit", "/rules/edited/temporary/limit/then"))
                .containsExactly("9/366d", "7/366d");
        assertIn(overview.at("/rules/edited/temporary/limit/until"), Duration.ofDays(2));
        assertIn(app.get("/actuator/ratelimit/plans/trial").json().at("/temporary/limit/until"), Duration.ofDays(3));
        assertIn(
                app.get("/actuator/ratelimitclients?client=gus").json().at("/temporary/plan/until"),
                Duration.ofDays(4));
        assertThat(app.get("/", "X-Forwarded-For", "203.0.113.9").number("Retry-After"))
                .isBetween(86_400L - 3600, 86_400L);
    }

    @Test
    void theHistoryIsThereAndCanBeUndone() {
        JsonNode history = overview.get("history");
        assertThat(history.valueStream().map(change -> change.get("kind").asString()))
                .containsExactly(
                        "switches", "switches", "network-ban", "assignment", "plan", "plan", "rule", "rule", "rule");
        assertIn(history.at("/0/when"), Duration.ZERO);
        assertThat(texts(history, "/7/name", "/7/before/limit", "/7/after/limit"))
                .containsExactly("edited", "7/366d", "9/366d");

        String undo = "{\"undo\":" + history.at("/7/id") + "}";
        assertThat(app.postJson("/actuator/ratelimit", undo).status()).isEqualTo(200);

        assertThat(app.get("/edited", "X-API-Key", "hal").number("X-RateLimit-Limit"))
                .isEqualTo(7);
    }

    /** As the release's instance does while its calls run. A lease may not outlast this application's start. */
    private static void renewLeases() {
        RELEASED.only(":cc").restore(redis);
    }

    private static Usage month(String client, String rule) {
        return limiter.usage(Client.of(client)).stream()
                .filter(usage -> usage.rule().equals(rule) && usage.limit().endsWith("/month"))
                .findFirst()
                .orElseThrow();
    }

    private static void assertMonth(Usage month, long used, Instant renewal) {
        Instant now = Instant.now();
        assertThat(month.used()).isEqualTo(used);
        assertThat(now.plus(month.resetAfter()))
                .isCloseTo(Snapshot.nextMonthly(renewal, now.toEpochMilli()), within(1, MINUTES));
    }

    private static void assertPaused(Decision decision, Duration left) {
        assertThat(decision.outcome()).isEqualTo(Decision.Outcome.PAUSED);
        assertThat(decision.retryAfter()).isBetween(left.minusMinutes(10), left);
    }

    private static void assertIn(JsonNode time, Duration fromNow) {
        assertThat(Instant.parse(time.asString())).isCloseTo(Instant.now().plus(fromNow), within(10, MINUTES));
    }

    private static List<String> texts(JsonNode node, String... pointers) {
        return List.of(pointers).stream()
                .map(pointer -> node.at(pointer).asString())
                .toList();
    }
}
