package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.test.AutoConfigureRateLimit;
import dev.ratelimit.test.RateLimitTester;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.annotation.web.reactive.EnableWebFluxSecurity;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.TestPropertySource;
import org.springframework.test.web.reactive.server.ExchangeResult;
import org.springframework.test.web.reactive.server.WebTestClient;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** A user's test of their limits, with no server. */
@AutoConfigureRateLimit
@ContextConfiguration(classes = Slice.Pages.class)
@TestPropertySource(
        properties = {
            "ratelimit.rules.ip.path=/ip",
            "ratelimit.rules.ip.key=ip",
            "ratelimit.rules.ip.limit=1/h",
            "ratelimit.rules.books.count=all"
        })
abstract class Slice {

    @Autowired
    private WebTestClient http;

    @Autowired
    private RateLimitTester limits;

    @RestController
    @EnableWebFluxSecurity
    static class Pages {

        @GetMapping("/ip")
        void page() {}

        @RateLimited("books")
        @GetMapping("/books")
        Mono<String> books() {
            return Mono.just("books");
        }

        @Bean
        SecurityWebFilterChain security(ServerHttpSecurity security) {
            return security.authorizeExchange(paths -> paths.anyExchange().permitAll())
                    .build();
        }

        /** Reactor forbids blocking on the thread that a mock request runs on, and a real request would not wait this long. */
        @Bean
        SubscriptionLookup lookup() {
            return id -> Mono.just(Subscription.of("paid"))
                    .delayElement(Duration.ofMillis(1200))
                    .blockOptional();
        }
    }

    @Test
    void addressIsMockMvcsAndTheClockMoves() {
        limits.exhaust("ip", Client.of("127.0.0.1"));
        assertThat(get("/ip").getStatus().value()).isEqualTo(429);

        limits.advance(Duration.ofHours(1));

        assertThat(get("/ip").getStatus().value()).isEqualTo(200);
    }

    @Test
    @WithMockUser("ann")
    void mockUserIsTheCallerOnTheLookupsPlan() {
        assertThat(get("/books").getResponseHeaders().getFirst("X-RateLimit-Limit"))
                .isEqualTo("600");

        limits.exhaust("books", Client.of("ann"));

        assertThat(get("/books").getStatus().value()).isEqualTo(429);
    }

    private ExchangeResult get(String path) {
        return http.mutate()
                .responseTimeout(Duration.ofSeconds(60))
                .build()
                .get()
                .uri(path)
                .exchange()
                .returnResult(String.class);
    }
}
