package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.advance;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.MutableClock;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.Order;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.servlet.ModelAndView;
import org.springframework.web.servlet.mvc.method.annotation.SseEmitter;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** The default answers, in an application whose catch-all handlers would turn any exception into a 500. */
class ResponsesTest {

    @AutoClose
    private static final App APP = Setup.with(Api.class, Guarded.class, CatchAll.class)
            .set("ratelimit.client.key=header:X-API-Key", "ratelimit.client.unlisted=client")
            .rule("search", "path=/filtered", "limit=2/min")
            .rule("kinds", "path=/kinds/**", "limit=9/h")
            .rule("none", "path=/none", "limit=0")
            .rule("strict", "path=/strict", "limit=1/min", "ban=15m")
            .start();

    @RestControllerAdvice
    @Order(Ordered.HIGHEST_PRECEDENCE)
    static class CatchAll {
        @ExceptionHandler(RuntimeException.class)
        ResponseEntity<String> any(RuntimeException e) {
            return ResponseEntity.internalServerError().body("catch-all");
        }
    }

    @RestController
    static class Guarded {
        @GetMapping("/local")
        @RateLimited("search")
        void local() {}

        @ExceptionHandler(Exception.class)
        ResponseEntity<String> any() {
            return ResponseEntity.internalServerError().body("local catch-all");
        }
    }

    @RestController
    static class Api {
        private final RateLimiter limiter;

        Api(RateLimiter limiter) {
            this.limiter = limiter;
        }

        @GetMapping(path = "/annotated", produces = "text/csv")
        @RateLimited("search")
        void annotated() {}

        @GetMapping("/coded")
        void coded(HttpServletResponse response) throws IOException {
            response.getWriter().write("half a page");
            limiter.tryAcquire("search", Client.of("secret-key")).orThrow();
        }

        @GetMapping("/later")
        CompletableFuture<Decision> later() {
            return CompletableFuture.supplyAsync(
                    () -> limiter.tryAcquire("search", Client.of("secret-key")).orThrow());
        }

        @GetMapping("/cost")
        @RateLimited(value = "export", limit = "10/h", cost = "#p0")
        void cost(@RequestParam("n") int n) {}

        @GetMapping("/kinds/stream")
        StreamingResponseBody stream() {
            return out -> out.write(new byte[100_000]);
        }

        @GetMapping("/kinds/events")
        SseEmitter events() throws IOException {
            SseEmitter emitter = new SseEmitter();
            emitter.send("first");
            emitter.complete();
            return emitter;
        }

        @GetMapping("/kinds/async")
        Callable<String> async() {
            return () -> "later";
        }

        @GetMapping("/kinds/async-empty")
        Callable<ResponseEntity<Void>> asyncEmpty() {
            return () -> ResponseEntity.noContent().build();
        }

        @GetMapping("/kinds/async-error")
        Callable<String> asyncError() {
            return () -> {
                throw new IOException("broken");
            };
        }

        @GetMapping("/kinds/empty")
        void empty() {}

        @GetMapping("/kinds/redirect")
        ModelAndView redirect() {
            return new ModelAndView("redirect:/elsewhere");
        }

        @GetMapping("/kinds/redirect-307")
        void redirectKeepingTheMethod(HttpServletResponse response) throws IOException {
            response.sendRedirect("/elsewhere", 307);
        }

        @GetMapping("/kinds/no-length")
        void noLength(HttpServletResponse response) {
            response.setContentLength(0);
        }

        @GetMapping("/kinds/missing")
        void missing(HttpServletResponse response) throws IOException {
            response.sendError(404);
        }

        @GetMapping("/kinds/reset")
        void reset(HttpServletResponse response) throws IOException {
            response.getWriter().write("draft");
            response.reset();
            response.getWriter().write("final");
        }

        @GetMapping("/kinds/handled")
        void handled() {
            throw new IllegalStateException("broken");
        }

        @GetMapping("/kinds/unhandled")
        void unhandled() throws IOException {
            throw new IOException("broken");
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @Test
    void passSaysWhatIsLeftAndWhenTheBucketIsFull() {
        Reply reply = APP.get("/filtered");

        assertThat(reply.number("X-RateLimit-Limit")).isEqualTo(2);
        assertThat(reply.remaining()).isEqualTo(1);
        assertThat(reply.number("X-RateLimit-Reset")).isEqualTo(now() + 30);
        assertThat(reply.header("Retry-After")).isNull();
        assertThat(reply.header("RateLimit")).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/filtered", "/annotated", "/local", "/coded", "/later"})
    void refusalIsTheSameWhereverItComesFrom(String path) {
        APP.statuses(2, "/filtered", "X-API-Key", "secret-key");
        Reply reply = APP.get(path, "X-API-Key", "secret-key", "Accept", "text/csv");

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.header("Retry-After")).isEqualTo("30");
        assertThat(reply.header("Cache-Control")).isEqualTo("no-store");
        assertThat(reply.header("Content-Type")).isEqualTo("application/problem+json");
        assertThat(reply.number("X-RateLimit-Limit")).isEqualTo(2);
        assertThat(reply.remaining()).isZero();
        assertThat(reply.number("X-RateLimit-Reset")).isEqualTo(now() + 60);
        assertThat(reply.body()).isEqualTo("""
                {"type":"https://iana.org/assignments/http-problem-types#quota-exceeded",\
                "title":"Too Many Requests","status":429,\
                "detail":"The rate limit 'search' is exceeded.","violated-policies":["search"],"limit":"2/min"}""");
    }

    @Test
    void noRetryAfterWhereNoWaitWouldHelp() {
        Reply zero = APP.get("/none");
        Reply costly = APP.get("/cost?n=11");

        assertThat(List.of(zero, costly)).allSatisfy(reply -> {
            assertThat(reply.status()).isEqualTo(429);
            assertThat(reply.header("Retry-After")).isNull();
        });
        assertThat(zero.number("X-RateLimit-Limit")).isZero();
        assertThat(costly.json().get("detail").asString()).contains("exceeds the capacity", "10");
        assertThat(APP.get("/cost?n=10").remaining()).isZero();
    }

    @Test
    void banOutlastsTheRefillAndFurtherTriesDoNotExtendIt() {
        APP.get("/strict");
        assertThat(APP.get("/strict").number("Retry-After")).isEqualTo(900);
        advance(APP, 600);
        Reply banned = APP.get("/strict");

        assertThat(banned.status()).isEqualTo(429);
        assertThat(banned.number("Retry-After")).isEqualTo(300);
        assertThat(banned.remaining()).isZero();
        assertThat(banned.json().get("type").asString()).endsWith("#abnormal-usage-detected");
        assertThat(APP.get("/strict", "X-API-Key", "another").status()).isEqualTo(200);
        advance(APP, 300);
        assertThat(APP.get("/strict").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource({
        "stream, 200",
        "events, 200",
        "async, 200",
        "async-empty, 204",
        "async-error, 500",
        "empty, 200",
        "redirect, 302",
        "redirect-307, 307",
        "no-length, 200",
        "missing, 404",
        "reset, 200",
        "handled, 500",
        "unhandled, 500"
    })
    void everyKindOfResponseCarriesOneSetOfHeaders(String kind, int status) {
        Reply reply = APP.get("/kinds/" + kind);

        assertThat(reply.status()).isEqualTo(status);
        assertThat(reply.header("X-RateLimit-Remaining")).isEqualTo("8");
    }

    private static long now() {
        return APP.bean(MutableClock.class).instant().getEpochSecond();
    }
}
