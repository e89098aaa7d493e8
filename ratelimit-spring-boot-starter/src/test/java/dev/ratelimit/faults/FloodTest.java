package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.LIMIT;
import static dev.ratelimit.faults.Site.newClient;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The timeout is long, because a delay has to fall between one round trip and two, on a busy machine too. */
@Tag("servers")
class FloodTest {

    private static RedisProcess redis;
    private static Relay relay;
    private static Site site;
    private static RateLimiter limiter;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        relay = Relay.to(redis.port());
        site = Site.start(
                "ratelimit.redis.url=" + relay.url(),
                "ratelimit.redis.timeout=2s",
                "ratelimit.plans.free=2/day",
                "ratelimit.plans.paid=4/day",
                "ratelimit.rules.planned.programmatic=true");
        limiter = site.limiter();
    }

    @AfterAll
    static void stop() {
        site.close();
        relay.close();
        redis.close();
    }

    @BeforeEach
    void awaitHealth() {
        relay.delay(Duration.ZERO);
        site.awaitExact();
    }

    @Test
    void emptyClientsFloodStaysOffRedis() {
        Client client = Client.of(newClient());
        limiter.tryAcquire("closed", client, LIMIT);
        long before = redis.calls("evalsha");

        for (int i = 0; i < 5000; i++) {
            assertThat(limiter.tryAcquire("closed", client).outcome()).isEqualTo(Decision.Outcome.REFUSED);
        }

        assertThat(redis.calls("evalsha") - before).isLessThan(50);
    }

    @Test
    void rememberedRefusalYieldsToAnotherPlanASmallerCostAndARefund() {
        String id = newClient();
        Client free = Client.of(id, "free");
        Decision first = limiter.tryAcquire("planned", free);

        assertThat(limiter.tryAcquire("planned", free, 2).allowed()).isFalse();
        assertThat(limiter.tryAcquire("planned", free, 1).allowed()).isTrue();

        assertThat(limiter.tryAcquire("planned", free).allowed()).isFalse();
        first.settle(0);
        assertThat(limiter.tryAcquire("planned", free).allowed()).isTrue();

        assertThat(limiter.tryAcquire("planned", free).allowed()).isFalse();
        assertThat(limiter.tryAcquire("planned", Client.of(id, "paid")).allowed())
                .isTrue();
    }

    @Test
    void bucketRefilledElsewhereIsSeenOnceTheRefusalLapses() {
        String client = newClient();
        assertThat(site.statuses(LIMIT + 1, "closed", client)).endsWith(429);

        redis.command("DEL", Site.bucket("closed", client));

        Site.eventually().until(() -> site.get("closed", client).status() == 200);
    }

    /** The first calls are answered in time; the rest queue behind them and are not. */
    @Test
    void callsThatTimeOutWhileRedisAnswersOthersAreCountedEvenOnAnOpenRule() {
        Client client = Client.of(newClient());
        relay.delay(Duration.ofMillis(1200));

        List<Decision> decisions = Parallel.run(40, 40, i -> limiter.tryAcquire("open", client));

        assertThat(decisions).anyMatch(Decision::degraded).noneMatch(d -> d.outcome() == Decision.Outcome.UNCHECKED);
        assertThat(decisions).filteredOn(Decision::allowed).hasSizeBetween(1, 2 * LIMIT);
    }
}
