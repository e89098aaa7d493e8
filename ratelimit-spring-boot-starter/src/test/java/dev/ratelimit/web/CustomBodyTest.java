package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.annotation.Order;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.bind.annotation.RestControllerAdvice;

/** The application's own words for a refusal. */
@ExtendWith(OutputCaptureExtension.class)
class CustomBodyTest {

    @AutoClose
    private static final App WRITTEN = Setup.with(Api.class, Writer.class)
            .set("ratelimit.response.headers=none")
            .rule("search", "path=/filtered", "limit=1/min")
            .start();

    @AutoClose
    private static final App HANDLED = Setup.with(
                    Api.class, Own.class, Wrapping.class, Writer.class, CatchAll.class, Naming.class)
            .set("ratelimit.client.trusted-proxies=127.0.0.1", "ratelimit.block=203.0.113.9")
            .rule("search", "path=/filtered,/own-filtered", "limit=1/min")
            .start();

    @Configuration(proxyBeanMethods = false)
    static class Writer {
        @Bean
        RejectionWriter writer() {
            return (request, response, decision) -> {
                response.setContentType("text/plain");
                response.getWriter().write("Slow down: " + decision.rule());
                if (request.getParameter("broken") != null) {
                    throw new IllegalStateException("broken");
                }
            };
        }
    }

    @RestController
    @CrossOrigin("https://app.example")
    static class Api {
        @GetMapping(path = "/filtered", produces = "text/csv")
        void filtered() {}

        @GetMapping(path = "/annotated", produces = "text/csv")
        @RateLimited("search")
        void annotated() {}

        @GetMapping("/download")
        void download(HttpServletResponse response) throws IOException {
            response.setContentLength(5);
            response.setHeader("Content-Disposition", "attachment");
            response.addHeader("Set-Cookie", "a=1");
            response.addHeader("Set-Cookie", "b=2");
            response.getOutputStream().write(1);
            throw new RateLimitExceededException(WRITTEN.bean(RateLimiter.class).peek("search", Client.of("spent")));
        }

        @ExceptionHandler(Exception.class)
        ResponseEntity<String> any() {
            return ResponseEntity.internalServerError().body("local catch-all");
        }
    }

    @RestController
    static class Own {
        @GetMapping({"/own", "/own-filtered"})
        @RateLimited("search")
        void own() {}

        @ExceptionHandler
        ResponseEntity<String> refused(RateLimitExceededException e) {
            return ResponseEntity.status(402).body("Upgrade");
        }
    }

    @RestController
    static class Wrapping {
        @GetMapping("/wrapped")
        void wrapped() {
            Decision refusal = HANDLED.bean(RateLimiter.class).tryAcquire("search", Client.of("a"), 2);
            throw new IllegalStateException(new RateLimitExceededException(refusal));
        }

        @ExceptionHandler(IllegalStateException.class)
        ResponseEntity<String> own() {
            return ResponseEntity.status(502).body("own");
        }
    }

    @RestControllerAdvice
    @Order(1)
    static class CatchAll {
        @ExceptionHandler(Exception.class)
        ResponseEntity<String> any() {
            return ResponseEntity.internalServerError().body("catch-all");
        }
    }

    @RestControllerAdvice
    @Order(2)
    static class Naming {
        @ExceptionHandler(RateLimitExceededException.class)
        Map<String, String> refused(RateLimitExceededException e) {
            return Map.of("limited", e.decision().rule());
        }
    }

    @BeforeEach
    void spend() {
        WRITTEN.get("/filtered");
        HANDLED.get("/filtered");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/filtered", "/annotated"})
    void writerReplacesOnlyTheBody(String path) {
        Reply reply = WRITTEN.get(path);

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.body()).isEqualTo("Slow down: search");
        assertThat(reply.number("Retry-After")).isEqualTo(60);
    }

    @Test
    void headersNoneLeavesOnlyRetryAfter() {
        assertThat(WRITTEN.get("/filtered").response().headers().map().keySet())
                .contains("retry-after")
                .noneMatch(name -> name.contains("ratelimit"));
    }

    @Test
    void refusalOfAHalfWrittenDownloadIsNoDownload() {
        WRITTEN.bean(RateLimiter.class).tryAcquire("search", Client.of("spent"));
        Reply reply = WRITTEN.get("/download");

        assertThat(reply.body()).isEqualTo("Slow down: search");
        assertThat(reply.header("Content-Disposition")).isNull();
        assertThat(reply.header("Set-Cookie")).isEqualTo("a=1, b=2");
    }

    @Test
    void throwingWriterLeavesTheDefaultBody(CapturedOutput log) {
        Reply reply = WRITTEN.get("/filtered?broken");

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.json().get("status").asInt()).isEqualTo(429);
        assertThat(log.getAll()).contains("The RejectionWriter threw");
    }

    @ParameterizedTest
    @ValueSource(strings = {"/filtered", "/annotated"})
    void handlerThatNamesTheExceptionBeatsCatchAllsAndTheWriter(String path) {
        for (Reply reply : List.of(HANDLED.get(path), HANDLED.get(path, "Origin", "https://app.example"))) {
            assertThat(reply.status()).isEqualTo(429);
            assertThat(reply.body()).isEqualTo("{\"limited\":\"search\"}");
            assertThat(reply.number("Retry-After")).isEqualTo(60);
            assertThat(reply.remaining()).isZero();
        }
    }

    @Test
    void controllersOwnHandlerComesFirstAndMayChangeTheStatus() {
        Reply reply = HANDLED.get("/own");

        assertThat(reply.status()).isEqualTo(402);
        assertThat(reply.body()).isEqualTo("Upgrade");
    }

    @Test
    void filtersRefusalHasNoControllerSoOnlyAdviceSeesIt() {
        assertThat(HANDLED.get("/own-filtered").body()).isEqualTo("{\"limited\":\"search\"}");
    }

    @Test
    void refusalWrappedInTheApplicationsExceptionIsTheApplicationsToAnswer() {
        assertThat(HANDLED.get("/wrapped").status()).isEqualTo(502);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/filtered", "/annotated"})
    void writerStandsInWhereTheHandlersBodyIsNotAcceptable(String path) {
        Reply reply = HANDLED.get(path, "Accept", "text/csv");

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.body()).isEqualTo("Slow down: search");
    }

    @Test
    void blockedAddressGoesToTheWriterAndNotToHandlers() {
        Reply reply = HANDLED.get("/filtered", "X-Forwarded-For", "203.0.113.9");

        assertThat(reply.status()).isEqualTo(403);
        assertThat(reply.body()).startsWith("Slow down");
    }
}
