package dev.ratelimit.compatibility;

import static dev.ratelimit.compatibility.Instance.JSON;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.compatibility.Instance.Reply;
import dev.ratelimit.reactive.ReactiveClientResolver;
import dev.ratelimit.reactive.ReactiveRejectionWriter;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.http.client.ReactorResourceFactory;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.server.WebFilter;
import reactor.core.publisher.Mono;
import reactor.netty.resources.LoopResources;

/** An application that signs its callers in itself, under a base path, with Netty's forwarding and a management port. */
@ExtendWith(Hound.class)
class WithoutSecurityTest {

    private static final String NOT_NEEDED =
            ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
                    .filter(name -> name.matches(".*(security|springdoc|[Mm]etrics).*"))
                    .collect(Collectors.joining(","));
    private static final CompletableFuture<Void> DATABASE = new CompletableFuture<>();

    private static RedisProcess redis;
    private static Instance app;

    @RestController
    @EnableAutoConfiguration
    static class Pages {

        @GetMapping("/{page}")
        String thread() {
            return Thread.currentThread().getName();
        }

        @Bean
        WebFilter signIn() {
            return (exchange, chain) -> {
                exchange.getAttributes()
                        .compute(
                                "key",
                                (name, none) ->
                                        exchange.getRequest().getHeaders().getFirst("X-Key"));
                return chain.filter(exchange);
            };
        }

        @Bean
        ReactiveClientResolver clients() {
            return exchange ->
                    Mono.justOrEmpty(exchange.<String>getAttribute("key")).map(Client::of);
        }

        @Bean
        SubscriptionLookup lookup() {
            return id -> {
                if (id.equals("slow")) {
                    DATABASE.join();
                }
                return Optional.of(Subscription.of(id.equals("ann") ? "paid" : "free"));
            };
        }

        @Bean
        ReactiveRejectionWriter writer() {
            return (exchange, refusal) -> exchange.getRequest().getHeaders().getFirst("X-Break") != null
                    ? Mono.error(new IllegalStateException())
                    : exchange.getResponse()
                            .writeWith(Mono.just(exchange.getResponse()
                                    .bufferFactory()
                                    .wrap(("Left: "
                                                    + exchange.getResponse()
                                                            .getHeaders()
                                                            .getFirst("X-RateLimit-Remaining"))
                                            .getBytes(UTF_8))));
        }
    }

    @RestControllerAdvice
    static class Advice {

        /** Otherwise this application would stop the other's event loops when it ends. */
        @Bean
        ReactorResourceFactory ownEventLoops() {
            ReactorResourceFactory resources = new ReactorResourceFactory();
            resources.setUseGlobalResources(false);
            resources.setLoopResourcesSupplier(() -> LoopResources.create("own", 1, true));
            resources.setShutdownQuietPeriod(Duration.ZERO);
            return resources;
        }

        @ExceptionHandler
        ResponseEntity<List<String>> refused(RateLimitExceededException refusal) {
            return ResponseEntity.status(429).body(List.of(refusal.decision().rule()));
        }
    }

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        app = start(
                List.of(Pages.class),
                "ratelimit.redis.url=" + redis.url(),
                "ratelimit.redis.timeout=30s",
                "spring.webflux.base-path=/shop",
                "server.forward-headers-strategy=native",
                "management.server.port=0",
                "management.server.address=127.0.0.1",
                "management.endpoints.web.exposure.include=ratelimit",
                "management.endpoint.ratelimit.access=unrestricted",
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.rules.client.path=/client",
                "ratelimit.rules.client.limit=1/h",
                "ratelimit.rules.client.plans.paid=2/h");
    }

    @AfterAll
    static void stop() {
        DATABASE.complete(null);
        app.close();
        redis.close();
    }

    @BeforeEach
    void refill() {
        app.bean(RateLimiter.class).resetAll();
    }

    @Test
    void resolverSeesWhatTheApplicationsFilterFound() {
        assertThat(app.statuses(2, "/shop/client", "X-Key", "bob")).containsExactly(200, 429);
        assertThat(app.get("/shop/client", "X-Key", "cy").status()).isEqualTo(200);
    }

    @Test
    void requestGoesOnOnItsEventLoopAfterTheStoreAndASlowLookup() {
        assertThat(app.get("/shop/ip").body()).startsWith("reactor-http-");
        assertThat(app.get("/shop/client", "X-Key", "slow").body()).startsWith("reactor-http-");
    }

    @Test
    void nettysForwardingDoesNotLetACallerChooseTheAddress() {
        assertThat(Stream.of("192.0.2.1", "192.0.2.2")
                        .map(invented -> app.get("/shop/ip", "X-Forwarded-For", invented + ", 192.0.2.9")
                                .status()))
                .containsExactly(200, 429);
        assertThat(app.get("/shop/ip", "X-Forwarded-For", "192.0.2.8").status()).isEqualTo(200);
    }

    @Test
    void writerWritesTheBodyAndTheDefaultStandsInForIt() {
        app.get("/shop/ip");

        assertThat(app.get("/shop/ip").body()).isEqualTo("Left: 0");
        assertThat(app.get("/shop/ip", "X-Break", "yes").body()).contains("quota-exceeded");
    }

    @Test
    void managementPortIsNotLimitedButKeepsOtherSitesOut() {
        String rule = "http://127.0.0.1:" + app.port("management") + "/actuator/ratelimit/rules/ip";

        assertThat(app.statuses(3, rule)).containsOnly(200);
        assertThat(app.send(
                                "POST",
                                rule,
                                "{\"cost\":\"1\"}",
                                HttpBehaviour.join(JSON, "Origin", "https://other.example"))
                        .status())
                .isEqualTo(403);
        assertThat(app.send("POST", rule, "{\"cost\":\"1\"}", JSON).status()).isEqualTo(200);
    }

    @Test
    void frozenStoreIsGivenUpOnAndAdviceAnswersTheFiltersRefusal() {
        try (RedisProcess frozen = RedisProcess.start();
                Instance advised = start(List.of(Pages.class, Advice.class), "ratelimit.redis.url=" + frozen.url())) {
            frozen.freeze();
            Reply served = advised.get("/ip");
            Reply refused = advised.get("/ip");
            frozen.thaw();

            assertThat(served.body()).startsWith("own-");
            assertThat(refused.body()).isEqualTo("[\"ip\"]");
            assertThat(refused.header("Retry-After")).isNotEmpty();
        }
    }

    private static Instance start(List<Class<?>> beans, String... properties) {
        Stream<String> always = Stream.of(
                "spring.autoconfigure.exclude=" + NOT_NEEDED,
                "ratelimit.rules.ip.path=/ip, /actuator/**",
                "ratelimit.rules.ip.key=ip",
                "ratelimit.rules.ip.limit=1/h");
        return new Instance(
                WebApplicationType.REACTIVE,
                beans,
                Stream.concat(always, Stream.of(properties)).toList());
    }
}
