package dev.ratelimit.compatibility;

import static dev.ratelimit.compatibility.Instance.as;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.DecisionListener;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.compatibility.Instance.Reply;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.reactive.ReactiveRateLimiter;
import dev.ratelimit.testing.Wait;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.core.io.ByteArrayResource;
import org.springframework.core.io.Resource;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.ReactiveSecurityContextHolder;
import org.springframework.util.ClassUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.reactive.function.server.RouterFunction;
import org.springframework.web.reactive.function.server.RouterFunctions;
import org.springframework.web.reactive.function.server.ServerResponse;
import org.springframework.web.reactive.handler.SimpleUrlHandlerMapping;
import org.springframework.web.reactive.socket.WebSocketHandler;
import org.springframework.web.server.WebFilter;
import reactor.core.Disposable;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** The behaviour that both stacks share, and what only WebFlux has. Spring's forwarding is on, and must change none of it. */
@ExtendWith(Hound.class)
class WebFluxBehaviourTest extends HttpBehaviour {

    private static final Client ANN = Client.of("ann");

    @Override
    Instance start() {
        return OnWebFlux.start(
                Stream.concat(
                                properties.stream(),
                                Stream.of(
                                        "server.forward-headers-strategy=framework",
                                        "ratelimit.rules.crowd.path=/open/crowd",
                                        "ratelimit.rules.crowd.key=param:who",
                                        "ratelimit.rules.crowd.limit=1/min",
                                        "ratelimit.rules.crowd.max-wait=1m",
                                        "ratelimit.max-waiting=1000",
                                        "ratelimit.rules.tokens.programmatic=true",
                                        "ratelimit.rules.tokens.notify-at=50%",
                                        "ratelimit.rules.tokens.limit=100/month, 1 concurrent"))
                        .toList(),
                Extras.class);
    }

    @Import(ReactivePages.class)
    static class Extras {

        static final Set<String> HEARD = ConcurrentHashMap.newKeySet();

        @Bean
        DecisionListener blockingListener() {
            return decision -> {
                LockSupport.parkNanos(1);
                HEARD.add(decision.rule());
            };
        }

        @Bean
        WebFilter rewriter() {
            return (exchange, chain) -> chain.filter(
                    exchange.getRequest().getPath().value().equals("/old")
                            ? exchange.mutate()
                                    .request(request -> request.path("/open/ip"))
                                    .build()
                            : exchange);
        }

        @Bean
        RouterFunction<ServerResponse> functional(Api.Reports reports) {
            return RouterFunctions.route()
                    .GET("/functional", request -> reports.one().flatMap(ServerResponse.ok()::bodyValue))
                    .build();
        }

        @Bean
        SimpleUrlHandlerMapping sockets() {
            return new SimpleUrlHandlerMapping(
                    Map.of("/one/socket", (WebSocketHandler)
                            session -> session.receive().then()),
                    -1);
        }
    }

    @RestController
    static class ReactivePages {

        private final ReactiveRateLimiter limiter;

        ReactivePages(ReactiveRateLimiter limiter) {
            this.limiter = limiter;
        }

        @GetMapping("/one/thread")
        String thread() {
            return Thread.currentThread().getName();
        }

        @GetMapping("/one/file")
        Resource file() {
            return new ByteArrayResource(new byte[100_000]);
        }

        @GetMapping(path = "/one/stream", produces = "text/event-stream")
        Flux<String> stream() {
            return Flux.just("first")
                    .concatWith(Mono.fromFuture(Api.Pages.held, true))
                    .doOnSubscribe(any -> Api.Pages.HANDLED.incrementAndGet());
        }

        @RateLimited(value = "slow", limit = "1 concurrent")
        @GetMapping("/slow")
        Mono<String> slow() {
            Api.Pages.HANDLED.incrementAndGet();
            return Mono.fromFuture(Api.Pages.held, true);
        }

        @GetMapping("/tokens")
        Mono<String> tokens() {
            return limiter.currentClient()
                    .flatMap(client -> Mono.usingWhen(
                            limiter.reserve(client, 60, "tokens"),
                            tokens -> Mono.just(client.id()).doOnNext(id -> tokens.add(10)),
                            tokens -> Mono.fromRunnable(tokens::close)));
        }
    }

    @Test
    void thereIsNoServletApi() {
        assertThat(ClassUtils.isPresent("jakarta.servlet.Filter", null)).isFalse();
    }

    @Test
    void houndCatchesTheBlockingLimiterOnAnEventLoop() {
        redis.freeze();
        try {
            Mono.fromSupplier(() -> app.bean(RateLimiter.class).tryAcquire("provider", ANN))
                    .subscribeOn(Schedulers.single())
                    .subscribe();
            Wait.until("the catch", () -> !Hound.takeCaught().isEmpty());
        } finally {
            redis.thaw();
        }
        Mono.just(1).publishOn(Schedulers.single()).block();
        Hound.takeCaught();
    }

    @Test
    void applicationGoesOnOnItsOwnEventLoopAndAListenerMayBlock() {
        assertThat(app.get("/one/thread").body()).doesNotContain("redisson", "ratelimit", "boundedElastic");
        Wait.until("the listener", () -> Extras.HEARD.contains("one"));
    }

    @Test
    void waitingRequestsHoldNoThreads() throws IOException {
        WaitingRoom room = app.bean(WaitingRoom.class);
        List<Socket> callers = new ArrayList<>();
        try {
            for (int i = 0; i < 600; i++) {
                callers.add(app.open("/open/crowd?who=" + i / 2));
            }
            Wait.until("the queue", () -> room.waiting() == 300);

            assertThat(app.get("/open/ip").status()).isEqualTo(200);
            assertThat(Thread.getAllStackTraces().values())
                    .noneMatch(stack ->
                            Stream.of(stack).anyMatch(frame -> frame.toString().contains("WaitingRoom.await")));
        } finally {
            for (Socket caller : callers) {
                caller.close();
            }
        }
        Wait.until("an empty queue", () -> room.waiting() == 0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/one/held", "/one/stream", "/slow"})
    void callerWhoLeavesTheHandlerGivesBackThePermit(String path) throws IOException {
        Socket caller = app.open(path);
        Wait.until("the handler", () -> Api.Pages.HANDLED.get() == 1);
        assertThat(app.get(path).status()).isEqualTo(429);

        caller.close();

        Wait.until("the permit", this::noPermitIsHeld);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/one/held", "/slow"})
    void callerWhoLeavesWhileTheStoreIsFrozenGivesBackThePermit(String path) throws IOException {
        Extras.HEARD.clear();
        redis.freeze();
        try (Socket caller = app.open(path)) {
            assertThat(app.statuses(5, "/open/free")).containsOnly(200);
            caller.shutdownOutput();
            assertThat(caller.getInputStream().read()).isNegative();
        } finally {
            redis.thaw();
        }

        Wait.until("the end of the request", () -> !Extras.HEARD.isEmpty());
        Wait.until("the permit", this::noPermitIsHeld);
    }

    @Test
    void replyInPartsEndsBeforeItsLastByte() {
        Api.Pages.held.complete("last");

        assertThat(app.statuses(10, "/one/file")).containsOnly(200);
        assertThat(app.statuses(10, "/one/stream")).containsOnly(200);
        assertThat(app.send("HEAD", "/one/file", "").status()).isEqualTo(200);
        assertThat(app.get("/one/file").body()).hasSize(100_000);
    }

    @Test
    void webSocketHoldsItsPermitUntilItCloses() {
        WebSocket socket = HttpClient.newHttpClient()
                .newWebSocketBuilder()
                .buildAsync(
                        URI.create("ws://127.0.0.1:" + app.port("server") + "/one/socket"), new WebSocket.Listener() {})
                .join();
        assertThat(app.statuses(5, "/one/text")).containsOnly(429);

        socket.abort();

        Wait.until("the permit", this::noPermitIsHeld);
    }

    @Test
    void rewrittenPathMeetsItsRules() {
        assertThat(app.statuses(3, "/old")).containsExactly(200, 200, 429);
    }

    @Test
    void refusalInARouterFunctionIsAnswered() {
        assertThat(app.statuses(2, "/functional")).containsExactly(200, 429);
    }

    @Test
    void refusedUploadGetsItsAnswer() {
        app.statuses(2, "/open/ip");

        assertThat(app.send("POST", "/open/ip", "x".repeat(5_000_000)).status()).isEqualTo(429);
    }

    @Test
    void methodOutsideARequestCountsTheUserInItsContext() {
        Mono<String> report =
                app.bean(Api.Reports.class).one().onErrorReturn(RateLimitExceededException.class, "refused");

        assertThat(Stream.of("ann", "ann", "bob")
                        .map(user -> report.contextWrite(ReactiveSecurityContextHolder.withAuthentication(
                                        new TestingAuthenticationToken(user, "", "USER")))
                                .subscribeOn(Schedulers.parallel())
                                .block()))
                .containsExactly("report", "refused", "report");
    }

    @Test
    void reservationIsTheCurrentClientsAndSettlesOnAnEventLoop() {
        Reply reply = app.get("/tokens", as("ann"));

        assertThat(reply.body()).isEqualTo("ann");
        assertThat(reply.header("RateLimit")).contains("tokens");
        Wait.until("the settlement", () -> hasUsed(10));
    }

    @Test
    void decisionIsSettledAndReleasedOnAnEventLoop() {
        limiter()
                .tryAcquire("tokens", ANN, 60)
                .doOnNext(decision -> decision.settle(5))
                .doOnNext(Decision::release)
                .subscribeOn(Schedulers.parallel())
                .block();

        Wait.until("the permit", this::noPermitIsHeld);
        Wait.until("the settlement", () -> hasUsed(5));
    }

    @Test
    void limiterAcquiresPeeksPausesAndResets() {
        Mono<Decision> acquire = limiter().tryAcquire("provider", ANN).subscribeOn(Schedulers.parallel());

        assertThat(limiter().peek("provider", ANN).block().remaining()).isEqualTo(1);
        assertThat(acquire.repeat(1).map(Decision::allowed).toIterable()).containsExactly(true, false);
        assertThat(limiter().reset("provider", ANN).then(acquire).block().allowed())
                .isTrue();
        assertThat(limiter()
                        .pause("provider", ANN, Duration.ofMinutes(1))
                        .then(acquire)
                        .block()
                        .outcome())
                .isEqualTo(Decision.Outcome.PAUSED);
        assertThatThrownBy(limiter().tryAcquire("none", ANN)::block).isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(limiter().tryAcquire("provider", ANN, -1)::block)
                .isInstanceOf(IllegalArgumentException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"tryAcquire", "call", "reserve"})
    void subscriberWhoCancelsWhileTheStoreIsFrozenGivesBackThePermit(String how) {
        limiter().reserve(ANN, 1, "tokens").blockOptional().ifPresent(Reservation::close);
        Wait.until("the first call's end", () -> Extras.HEARD.remove("tokens"));
        Mono<?> call = switch (how) {
            case "tryAcquire" -> limiter().tryAcquire("tokens", ANN);
            case "call" -> limiter().call("tokens", ANN, Mono.never());
            default -> limiter().reserve(ANN, 1, "tokens");
        };
        redis.freeze();
        try {
            Mono.fromSupplier(call::subscribe)
                    .subscribeOn(Schedulers.parallel())
                    .doOnNext(Disposable::dispose)
                    .block();
        } finally {
            redis.thaw();
        }

        Wait.until("the end of the call", () -> Extras.HEARD.remove("tokens"));
        Wait.until("the permit", this::noPermitIsHeld);
    }

    @Test
    void openApiListsTheLimits() {
        assertThat(app.get("/v3/api-docs").body())
                .contains("| `mono` | all | 1/h |", "| `book` | all | 1/h |", "X-RateLimit-Remaining");
    }

    private ReactiveRateLimiter limiter() {
        return app.bean(ReactiveRateLimiter.class);
    }

    private boolean noPermitIsHeld() {
        return List.of().equals(redis.command("KEYS", "*:cc"));
    }

    private boolean hasUsed(long tokens) {
        return limiter().usage(ANN).block().stream()
                .anyMatch(usage -> usage.rule().equals("tokens") && usage.used() == tokens);
    }
}
