package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.LIMIT;
import static dev.ratelimit.faults.Site.newClient;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** What callers see once Redis has gone, with half of each limit allowed locally. */
@Tag("servers")
class FailureModesTest {

    private static final String EXHAUSTED = newClient();
    private static final String REFUSED = newClient();
    private static Site site;

    @RestController
    static class Counter {
        final AtomicInteger calls = new AtomicInteger();

        @GetMapping("/closed/counted")
        int count() {
            return calls.incrementAndGet();
        }
    }

    @BeforeAll
    static void spendThenLoseRedis() {
        try (RedisProcess redis = RedisProcess.start()) {
            site = Site.start(
                    List.of(Counter.class),
                    "ratelimit.redis.url=" + redis.url(),
                    "ratelimit.fallback-share=0.5",
                    "ratelimit.rules.beside.path=/closed/beside,/open/beside,/beside",
                    "ratelimit.rules.beside.limit=4/day");
            site.awaitExact();
            assertThat(site.statuses(LIMIT, "local", EXHAUSTED)).containsOnly(200);
            assertThat(site.statuses(LIMIT + 1, "local", REFUSED)).endsWith(429);
        }
        site.awaitOutage();
    }

    @AfterAll
    static void stop() {
        site.close();
    }

    @Test
    void localRuleEnforcesItsShareRoundedUpAndReportsIt() {
        String client = newClient();
        Reply first = site.get("local", client);

        assertThat(first.number("X-RateLimit-Limit")).isEqualTo(3);
        assertThat(first.remaining()).isEqualTo(2);
        assertThat(site.statuses(3, "local", client)).containsExactly(200, 200, 429);
        assertThat(site.get("local", client).number("Retry-After")).isPositive();
    }

    @Test
    void clientThatHadSpentItsLimitGetsNoFreshAllowance() {
        assertThat(site.get("local", EXHAUSTED).status()).isEqualTo(429);
        assertThat(site.get("local", REFUSED).status()).isEqualTo(429);
    }

    @Test
    void openRulePassesEverythingAndInventsNoHeaders() {
        String client = newClient();

        assertThat(site.statuses(2 * LIMIT, "open", client)).containsOnly(200);
        assertThat(site.get("open", client).response().headers().map().keySet())
                .noneMatch(name -> name.matches("(?i).*(ratelimit|retry).*"));
    }

    @Test
    void closedRuleAnswers503AndTheHandlerNeverRuns() {
        Reply reply = site.get("closed/counted", newClient());

        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.number("Retry-After")).isEqualTo(1);
        assertThat(reply.header("X-RateLimit-Remaining")).isNull();
        assertThat(site.app().bean(Counter.class).calls).hasValue(0);
    }

    @Test
    void closedRuleCostsTheRuleBesideItNothing() {
        String client = newClient();

        assertThat(site.statuses(4, "closed/beside", client)).containsOnly(503);
        assertThat(site.statuses(3, "beside", client)).containsExactly(200, 200, 429);
    }

    @Test
    void openRuleDoesNotSwitchOffTheRuleBesideIt() {
        assertThat(site.statuses(3, "open/beside", newClient())).containsExactly(200, 200, 429);
    }

    @Test
    void decisionsSayThatTheStoreFailed() {
        Client client = Client.of(newClient());

        assertThat(Site.MODES.stream().map(mode -> site.limiter().tryAcquire(mode, client)))
                .allMatch(Decision::degraded)
                .extracting(Decision::outcome)
                .containsExactly(Decision.Outcome.UNAVAILABLE, Decision.Outcome.ALLOWED, Decision.Outcome.UNCHECKED);
    }

    @Test
    void resettingFailsRatherThanPretending() {
        assertThatIllegalStateException().isThrownBy(() -> site.limiter().reset("local", Client.of(newClient())));
        assertThat(site.get("local", EXHAUSTED).status()).isEqualTo(429);
    }
}
