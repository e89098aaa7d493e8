package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.internal.engine.WaitingRoom;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Two instances that share a Redis. Each test has a client of its own. */
@Tag("servers")
class PausesTest extends TwoInstances {

    private static final Duration HOUR = Duration.ofHours(1);
    private static final String[] RULES = {
        "ratelimit.rules.api.path=/api",
        "ratelimit.rules.other.path=/other",
        "ratelimit.rules.patient.programmatic=true",
        "ratelimit.rules.patient.limit=1/2s",
        "ratelimit.rules.patient.max-wait=30s"
    };

    PausesTest() {
        super(RULES);
    }

    @Test
    void aPauseReachesEveryInstanceForThatRuleAndClientAlone() {
        pause(first, "ann", HOUR);

        assertThat(first.call("/api", "ann").status()).isEqualTo(503);
        eventually(() -> assertThat(second.call("/api", "ann").status()).isEqualTo(503));
        assertThat(second.call("/api", "someone").status()).isEqualTo(200);
        assertThat(second.call("/other", "ann").status()).isEqualTo(200);
        assertThat(first.mostRefused("api")).isEmpty();
        if (!onPostgres()) {
            assertThat(redis.command("HKEYS", "ops:pauses").toString()).doesNotContain("ann:");
            assertThat((Long) redis.command("PTTL", "ops:pauses")).isPositive();
        }
        try (Instance late = Instance.on(store, RULES)) {
            assertThat(late.call("/api", "ann").status()).isEqualTo(503);
        }
    }

    @Test
    void theLaterEndHoldsAndADayIsTheMost() {
        pause(first, "bob", Duration.ofSeconds(Long.MAX_VALUE));
        pause(second, "bob", HOUR);

        eventually(() -> assertThat(List.of(peek(first, "bob"), peek(second, "bob")))
                .allSatisfy(paused ->
                        assertThat(paused.retryAfter()).isCloseTo(Duration.ofDays(1), Duration.ofMinutes(1))));
    }

    @Test
    void aResetLiftsItEverywhere() {
        pause(first, "cy", HOUR);
        pause(first, "di", HOUR);
        eventually(() -> assertThat(peek(second, "di").outcome()).isEqualTo(Outcome.PAUSED));

        limiter(second).reset("api", Client.of("cy"));
        assertThat(second.delete(CLIENTS + "?client=di").status()).isEqualTo(200);

        assertThat(List.of(peek(second, "cy"), peek(second, "di"))).allMatch(Decision::allowed);
        eventually(
                () -> assertThat(List.of(peek(first, "cy"), peek(first, "di"))).allMatch(Decision::allowed));
    }

    @Test
    void aCallThatWasWaitingForItsTurnWaitsForThePauseToo() {
        Client ed = Client.of("ed");
        limiter(first).tryAcquire("patient", ed);
        CompletableFuture<Decision> waiter =
                CompletableFuture.supplyAsync(() -> limiter(first).tryAcquire("patient", ed));
        eventually(
                () -> assertThat(first.app().bean(WaitingRoom.class).waiting()).isOne());
        Instant start = Instant.now();

        limiter(first).pause("patient", ed, Duration.ofSeconds(3));

        assertThat(waiter.join().allowed()).isTrue();
        assertThat(Instant.now()).isAfter(start.plusMillis(2950));
    }

    @Test
    void pausesOutlastARedisThatLosesItsDataAndThoseBegunMeanwhileAreShared() {
        pause(first, "flo", HOUR);
        eventually(() -> assertThat(peek(second, "flo").outcome()).isEqualTo(Outcome.PAUSED));

        store.kill();
        try {
            pause(first, "gus", HOUR);
            assertThat(peek(first, "gus").outcome()).isEqualTo(Outcome.PAUSED);
            assertThat(peek(second, "flo").outcome()).isEqualTo(Outcome.PAUSED);
        } finally {
            store.restart();
        }

        eventually(() -> assertThat(peek(second, "gus").outcome()).isEqualTo(Outcome.PAUSED));
        assertThat(List.of(peek(first, "flo"), peek(second, "flo"))).noneMatch(Decision::allowed);
        eventually(() -> assertThat(List.of(peek(first, "anyone"), peek(second, "anyone")))
                .noneMatch(Decision::degraded));
    }

    private static void pause(Instance on, String client, Duration duration) {
        limiter(on).pause("api", Client.of(client), duration);
    }

    private static Decision peek(Instance on, String client) {
        return limiter(on).peek("api", Client.of(client));
    }

    private static RateLimiter limiter(Instance on) {
        return on.app().bean(RateLimiter.class);
    }
}
