package dev.ratelimit.internal.aspect;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ModelAttribute;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A handler's annotations join the request's other rules; a service's do not. */
class AnnotatedRequestsTest {

    private static App app;

    static class Provider {
        @RateLimited(value = "provider", limit = "3/d")
        public String call() {
            return "called";
        }
    }

    interface Documented {
        @GetMapping("/documented/{id}")
        @RateLimited(limit = "1/d", key = "path:id")
        String documented(@PathVariable String id);
    }

    @RestController
    static class Shop implements Documented {
        private final Provider provider;

        Shop(Provider provider) {
            this.provider = provider;
        }

        @Override
        public String documented(String id) {
            return id;
        }

        @GetMapping("/api/export")
        @RateLimited(limit = "5/d", cost = "#size")
        String export(@RequestParam int size) {
            return "ok";
        }

        @GetMapping("/api/same")
        @RateLimited("api")
        String same() {
            return "ok";
        }

        @GetMapping("/api/twice")
        String twice() {
            return provider.call() + provider.call();
        }

        @GetMapping("/api/caught")
        String caught() {
            try {
                return twice() + twice();
            } catch (RateLimitExceededException e) {
                return "cached";
            }
        }

        @GetMapping("/guess")
        @RateLimited(value = "guess", limit = "2/d")
        CompletableFuture<ResponseEntity<String>> guess(@RequestParam int status) {
            return CompletableFuture.supplyAsync(
                    () -> ResponseEntity.status(status).body("done"));
        }
    }

    @RestController
    @RateLimited(limit = "3/d")
    static class Whole {
        @ModelAttribute
        public void prepare() {}

        @GetMapping("/whole/one")
        String one() {
            return "ok";
        }

        @GetMapping("/whole/two")
        public String two() {
            return "ok";
        }
    }

    @BeforeAll
    static void start() {
        app = App.start(
                List.of(Shop.class, Whole.class, Provider.class),
                "ratelimit.client.key=header:X-User",
                "ratelimit.client.unlisted=client",
                "ratelimit.rules.api.path=/api/**",
                "ratelimit.rules.api.limit=10/d",
                "ratelimit.rules.guess.count=successes");
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @BeforeEach
    void refill() {
        app.bean(RateLimiter.class).resetAll();
    }

    @Test
    void handlersRefusalRefundsThePathRule() {
        assertThat(get("/api/export?size=4").remaining()).isEqualTo(1);
        Reply refused = get("/api/export?size=4");

        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.number("Retry-After")).isPositive();
        assertThat(refused.body()).contains("[\"shop-export\"]");
        assertThat(left("api")).isEqualTo(9);
    }

    @Test
    void costAboveCapacitySaysSoAndPromisesNoRetry() {
        Reply refused = get("/api/export?size=6");

        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.header("Retry-After")).isNull();
        assertThat(refused.body()).contains("exceeds the capacity");
    }

    @Test
    void ruleMetByPathAndAnnotationIsChargedOnce() {
        assertThat(get("/api/same").remaining()).isEqualTo(9);
        assertThat(left("api")).isEqualTo(9);
    }

    @Test
    void serviceIsChargedForEachCallAndAddsNoHeaders() {
        assertThat(get("/api/twice").number("X-RateLimit-Limit")).isEqualTo(10);
        assertThat(left("provider")).isEqualTo(1);
    }

    @Test
    void servicesRefusalEndsTheRequestAndRefundsNothing() {
        get("/api/twice");
        Reply refused = get("/api/twice");

        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.number("X-RateLimit-Limit")).isEqualTo(3);
        assertThat(left("api")).isEqualTo(8);
    }

    @Test
    void servicesRefusalThatIsCaughtLeavesNoTrace() {
        Reply reply = get("/api/caught");

        assertThat(reply.body()).isEqualTo("cached");
        assertThat(reply.remaining()).isEqualTo(9);
        assertThat(reply.header("Retry-After")).isNull();
    }

    @Test
    void controllersHandlersShareABucketAndItsOtherMethodsAreFree() {
        assertThat(app.statuses(2, "/whole/one")).containsExactly(200, 200);
        assertThat(app.statuses(2, "/whole/two")).containsExactly(200, 429);
    }

    @Test
    void handlerDeclaredOnAnInterfaceIsKeyedByItsPathVariable() {
        assertThat(get("/documented/1").remaining()).isZero();
        assertThat(get("/documented/1").status()).isEqualTo(429);
        assertThat(get("/documented/2").status()).isEqualTo(200);
    }

    @Test
    void asyncHandlerIsJudgedByItsStatus() {
        assertThat(get("/guess?status=400").status()).isEqualTo(400);
        // The refund may follow the response.
        await().until(() -> left("guess") == 2);

        assertThat(app.statuses(3, "/guess?status=200", "X-User", "ann")).containsExactly(200, 200, 429);
    }

    private static Reply get(String path) {
        return app.get(path, "X-User", "ann");
    }

    private static long left(String rule) {
        return app.bean(RateLimiter.class).peek(rule, Client.of("ann")).remaining();
    }
}
