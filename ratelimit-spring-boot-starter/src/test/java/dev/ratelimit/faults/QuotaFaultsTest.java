package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Usage;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;

/** Months and permits on a real Redis, behind a network that can lose its replies. */
@Tag("servers")
class QuotaFaultsTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final Relay RELAY = Relay.to(REDIS.port());

    @AutoClose
    private static final App APP = start();

    private final RateLimiter limiter = APP.bean(RateLimiter.class);
    private final Client client = Client.of(Site.newClient());

    static class Reports {

        @RateLimited(value = "reports", limit = "1 concurrent, 3/month", key = "#id")
        CompletableFuture<String> later(String id) {
            return new CompletableFuture<>();
        }

        @RateLimited(value = "streams", limit = "1 concurrent", key = "#id")
        Flux<String> stream(String id) {
            return Flux.never();
        }
    }

    @BeforeEach
    void redisAnswers() {
        Site.eventually().until(() -> !limiter.peek("local", client).degraded());
    }

    @AfterEach
    void repliesArrive() {
        RELAY.dropReplies(false);
    }

    @Test
    void rateMonthAndPermitTakeOneRoundTrip() {
        // Every run of the script reads its keys once. A probe or a renewal may run it meanwhile, so this can try
        // again.
        Site.eventually().untilAsserted(() -> {
            Client fresh = Client.of(Site.newClient());
            long before = REDIS.calls("mget");
            Decision decision = limiter.tryAcquire("local", fresh);
            long runs = REDIS.calls("mget") - before;
            List<Usage> usage = limiter.usage(fresh);
            decision.release();

            assertThat(runs).isOne();
            assertThat(usage)
                    .filteredOn(each -> each.rule().equals("local"))
                    .extracting(Usage::used)
                    .containsExactly(1L, 1L, 1L);
        });
    }

    @Test
    void annotatedMethodHoldsItsPermitUntilItsFutureOrStreamEnds() {
        Reports reports = APP.bean(Reports.class);
        CompletableFuture<String> running = reports.later(client.id());
        Disposable stream = reports.stream(client.id()).subscribe();
        Site.eventually().until(() -> !limiter.peek("streams", client).allowed());
        assertThatThrownBy(() -> reports.later(client.id())).isInstanceOf(RateLimitExceededException.class);

        running.cancel(false);
        stream.dispose();

        Site.eventually()
                .until(() -> limiter.peek("streams", client).allowed()
                        && limiter.peek("reports", client).allowed());
        assertThat(limiter.peek("reports", client).remaining())
                .as("the refusal spent nothing")
                .isEqualTo(2);
    }

    @Test
    void permitWhoseReplyWasLostIsGivenBackAndOneThatRedisLostComesBack() {
        String key = "rl:{" + Key.of(KeyValue.id(client.id())).digest() + "}:local:cc";
        RELAY.dropReplies(true);
        Decision alone = limiter.tryAcquire("local", client);
        assertThat(alone.degraded()).isTrue();
        RELAY.dropReplies(false);
        alone.release();

        // Well within its lease of 20 s.
        Site.eventually()
                .atMost(Duration.ofSeconds(12))
                .until(() -> !limiter.peek("local", client).degraded()
                        && REDIS.command("ZCARD", key).equals(0L));
        assertThat(REDIS.command("EXISTS", key.replace(":cc", ":month")))
                .as("the call did arrive")
                .isEqualTo(1L);

        Decision running = limiter.tryAcquire("local", client);
        REDIS.command("DEL", key);
        Site.eventually().until(() -> REDIS.command("ZCARD", key).equals(1L));
        running.release();
    }

    @Test
    void eachFailureModeDecidesMonthsAndPermitsWhileRedisIsAway() {
        RELAY.dropReplies(true);
        // Until the store counts as gone, an open rule may still be counted locally.
        Site.eventually().until(() -> limiter.peek("open", client).outcome() == Outcome.UNCHECKED);

        assertThat(Stream.of("closed", "open", "open")
                        .map(rule -> limiter.tryAcquire(rule, client).outcome()))
                .containsExactly(Outcome.UNAVAILABLE, Outcome.UNCHECKED, Outcome.UNCHECKED);
        Decision first = limiter.tryAcquire("local", client);
        assertThat(List.of(first.allowed(), limiter.tryAcquire("local", client).allowed()))
                .containsExactly(true, false);
        first.release();
        assertThat(limiter.call("local", client, () -> "second")).isEqualTo("second");
        assertThat(limiter.tryAcquire("local", client))
                .returns(Outcome.REFUSED, Decision::outcome)
                .returns(2L, Decision::limit);
    }

    private static App start() {
        List<String> properties = new ArrayList<>(List.of(
                "ratelimit.redis.url=" + RELAY.url(), "ratelimit.redis.key-prefix=rl", "ratelimit.redis.timeout=1s"));
        for (String mode : Site.MODES) {
            properties.add("ratelimit.rules." + mode + ".programmatic=true");
            properties.add("ratelimit.rules." + mode + ".limit=9/day, 2/month, 1 concurrent");
            properties.add("ratelimit.rules." + mode + ".on-store-failure=" + mode);
        }
        return App.start(Reports.class, properties.toArray(String[]::new));
    }
}
