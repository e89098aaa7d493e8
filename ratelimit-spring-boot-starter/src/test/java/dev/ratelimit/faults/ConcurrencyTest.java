package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.app.Reply;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.testing.RedisProcess;
import java.io.IOException;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.context.request.async.DeferredResult;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;

/** Permits on two instances and a real Redis. */
@Tag("servers")
class ConcurrencyTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final App ONE = start("redis");

    @AutoClose
    private static final App TWO = start("redis");

    private static final AtomicInteger RUNNING = new AtomicInteger();
    private static final Semaphore FINISH = new Semaphore(0);

    private final String client = Site.newClient();

    @RestController
    static class Exports {

        @GetMapping({"/exports/slow", "/shed", "/shadow"})
        void slow() throws InterruptedException {
            RUNNING.incrementAndGet();
            FINISH.acquire();
        }

        @GetMapping("/exports/exception")
        void exception() {
            throw new IllegalStateException("broken");
        }

        @GetMapping("/exports/timeout")
        DeferredResult<String> timeout() {
            return new DeferredResult<>(1L);
        }

        @GetMapping("/exports/refused")
        @RateLimited(limit = "0")
        public void refused() {}

        @GetMapping("/exports/stream")
        SseEmitter stream(@RequestParam("events") int events) {
            SseEmitter emitter = new SseEmitter(0L);
            CompletableFuture.runAsync(() -> {
                try {
                    for (int i = 0; i < events; i++) {
                        emitter.send("event");
                        Thread.sleep(10);
                    }
                    emitter.complete();
                } catch (IOException | InterruptedException | IllegalStateException disconnected) {
                    // The container ends the request.
                }
            });
            return emitter;
        }
    }

    static class Outcomes implements DecisionListener {

        static final List<Decision.Outcome> OF_SHADOW = new CopyOnWriteArrayList<>();

        @Override
        public void onDecision(Decision decision) {
            if (decision.rule().equals("shadow")) {
                OF_SHADOW.add(decision.outcome());
            }
        }
    }

    @BeforeEach
    void nothingRuns() {
        RUNNING.set(0);
        FINISH.drainPermits();
    }

    @Test
    void ofTwentyParallelRequestsOverTwoInstancesThreeRun() {
        AtomicInteger answered = new AtomicInteger();
        List<Reply> replies = Parallel.run(20, 20, i -> {
            Reply reply = (i % 2 == 0 ? ONE : TWO).get("/exports/slow", "X-Key", client);
            FINISH.release(answered.incrementAndGet() == 17 ? 3 : 0);
            return reply;
        });

        assertThat(RUNNING).hasValue(3);
        assertThat(replies)
                .filteredOn(reply -> reply.status() == 429)
                .hasSize(17)
                .allMatch(reply -> reply.number("Retry-After") == 1);
        awaitFree(3);
        assertThat(ONE.get("/exports/exception", "X-Key", client).remaining())
                .as("the refused ones spent nothing")
                .isEqualTo(100 - 4 * 5);
    }

    @ParameterizedTest
    @CsvSource({"exception, 500", "timeout, 503", "refused, 429", "stream?events=3, 200"})
    void permitComesBackHoweverTheRequestEnds(String ending, int status) {
        assertThat(ONE.get("/exports/" + ending, "X-Key", client).status()).isEqualTo(status);

        awaitFree(3);
    }

    @Test
    void streamHoldsItsPermitUntilTheCallerDisconnects() throws IOException {
        try (Socket socket = new Socket("127.0.0.1", ONE.port())) {
            socket.getOutputStream()
                    .write(("GET /exports/stream?events=9000 HTTP/1.1\r\nHost: a\r\nX-Key: " + client + "\r\n\r\n")
                            .getBytes(StandardCharsets.US_ASCII));
            socket.getInputStream().readNBytes(600);
            assertThat(free()).isEqualTo(2);
        }
        awaitFree(3);
    }

    @Test
    void runningCallPutsBackAPermitThatRedisHasLost() {
        Decision held = ONE.bean(RateLimiter.class).tryAcquire("permits", Client.of(client));
        REDIS.command("FLUSHALL");

        Site.eventually()
                .until(() -> TWO.bean(RateLimiter.class)
                                .peek("permits", Client.of(client))
                                .remaining()
                        == 0);
        held.release();
        assertThat(TWO.bean(RateLimiter.class).call("permits", Client.of(client), () -> "done"))
                .isEqualTo("done");
    }

    @Test
    void callRefusesCountsAndReleasesAsAnAnnotatedMethodDoes() {
        RateLimiter limiter = ONE.bean(RateLimiter.class);
        Client ann = Client.of(client);
        CompletableFuture<String> later = limiter.call("permits", ann, CompletableFuture::new);
        assertThatThrownBy(() -> limiter.call("permits", ann, () -> "never"))
                .isInstanceOf(RateLimitExceededException.class);
        later.complete("done");
        Site.eventually().until(() -> limiter.peek("permits", ann).allowed());

        assertThatThrownBy(() -> limiter.call("permits", ann, () -> {
                    throw new IOException("checked");
                }))
                .hasMessage("checked");
        assertThat(limiter.peek("permits", ann).allowed()).isTrue();
    }

    @Test
    void fullServerShedsLoadWith503() {
        CompletableFuture<Reply> first = CompletableFuture.supplyAsync(() -> ONE.get("/shed"));
        await().until(() -> RUNNING.get() == 1);

        Reply refusal = TWO.get("/shed");
        FINISH.release();

        assertThat(List.of(first.join().status(), refusal.status())).containsExactly(200, 503);
        assertThat(refusal.body()).contains("temporary-reduced-capacity", "\"status\":503");
    }

    @Test
    void shadowRuleSeesCallsThatOverlap() {
        long asked = REDIS.calls("zcount");
        CompletableFuture<?> both = CompletableFuture.supplyAsync(() -> Parallel.run(2, 2, i -> ONE.get("/shadow")));
        await().until(() -> RUNNING.get() == 2 && REDIS.calls("zcount") > asked);
        FINISH.release(2);
        both.join();

        await().untilAsserted(() -> assertThat(Outcomes.OF_SHADOW)
                .containsExactlyInAnyOrder(Decision.Outcome.ALLOWED, Decision.Outcome.WOULD_REFUSE));
        await().until(() -> ((List<?>) REDIS.command("KEYS", "*:shadow:cc")).isEmpty());
    }

    @Test
    void proxyManagerRefusesWhatItCannotEnforce() {
        assertThatThrownBy(() -> start("proxy-manager"))
                .rootCause()
                .hasMessageContainingAll("concurrent", "Set ratelimit.store to redis");
    }

    private long free() {
        return 3
                - ((Long) REDIS.command(
                        "ZCARD", "rl:{" + Key.of(KeyValue.id(client)).digest() + "}:exports:cc"));
    }

    private void awaitFree(long permits) {
        await().pollInterval(Duration.ofMillis(20)).until(() -> free() == permits);
    }

    private static App start(String store) {
        return App.start(
                List.of(Exports.class, Outcomes.class),
                "ratelimit.store=" + store,
                "ratelimit.redis.url=" + REDIS.url(),
                "ratelimit.redis.key-prefix=rl",
                "ratelimit.redis.timeout=10s",
                "ratelimit.client.key=header:X-Key",
                "ratelimit.client.unlisted=client",
                "ratelimit.rules.exports.path=/exports/**",
                "ratelimit.rules.exports.limit=3 concurrent, 100/month",
                "ratelimit.rules.exports.cost=5",
                "ratelimit.rules.permits.programmatic=true",
                "ratelimit.rules.permits.limit=1 concurrent",
                "ratelimit.rules.shed.path=/shed",
                "ratelimit.rules.shed.key=global",
                "ratelimit.rules.shed.limit=1 concurrent",
                "ratelimit.rules.shed.status=503",
                "ratelimit.rules.shadow.path=/shadow",
                "ratelimit.rules.shadow.limit=1 concurrent",
                "ratelimit.rules.shadow.shadow=true");
    }
}
