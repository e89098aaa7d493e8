package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.RedisProcess;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.greenbytes.http.sfv.ListElement;
import org.greenbytes.http.sfv.Parser;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.ModelAndView;

/** Both drafts' fields, read back by an independent structured-fields parser, and the jitter on a retry time. */
@Tag("servers")
class IetfHeadersTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.stopped();

    @AutoClose
    private static final App DRAFT_11 = rules().set(
                    "ratelimit.response.headers=ietf-draft-11", "ratelimit.response.retry-jitter=30s")
            .start();

    // Its store is down, so rules count locally unless they fail closed.
    @AutoClose
    private static final App DRAFT_12 = rules().set(
                    "ratelimit.response.headers=x-ratelimit,ietf-draft-12", "ratelimit.redis.url=" + REDIS.url())
            .rule("wide", "path=/outage/**", "limit=100/h")
            .rule("closed", "path=/outage/filtered", "limit=5/h", "on-store-failure=closed")
            .start();

    @RestController
    static class Api {
        @GetMapping("/moved")
        ModelAndView moved() {
            return new ModelAndView("redirect:/elsewhere");
        }

        @GetMapping("/outage/begun")
        void begun(HttpServletResponse response) throws IOException {
            response.getOutputStream().write(1);
            DRAFT_12.bean(RateLimiter.class)
                    .tryAcquire("closed", Client.of("a"))
                    .orThrow();
        }

        @Bean
        ServletRegistrationBean<HttpServlet> legacy() {
            return new ServletRegistrationBean<>(
                    new HttpServlet() {
                        @Override
                        protected void doGet(HttpServletRequest request, HttpServletResponse response) {
                            DRAFT_12.bean(RateLimiter.class)
                                    .tryAcquire("closed", Client.of("a"))
                                    .orThrow();
                        }
                    },
                    "/outage/servlet");
        }
    }

    private static Setup rules() {
        return Setup.with(Api.class)
                .rule("api", "path=/one,/several,/moved", "key=header:K", "limit=100/min")
                .rule("search", "path=/several", "key=header:K", "limit=2/s, 1000/day")
                .rule("fast", "path=/fast", "limit=1/100ms")
                .rule("slow", "path=/slow", "key=header:K", "limit=1/min");
    }

    @Test
    void draft11NamesRemainingAndTime() {
        Reply reply = DRAFT_11.get("/one", "K", "a");

        assertThat(parsed(reply, "RateLimit-Policy")).containsExactly("\"api\";q=100;w=60");
        assertThat(parsed(reply, "RateLimit")).containsExactly("\"api\";r=99;t=60");
        assertThat(reply.header("X-RateLimit-Limit")).isNull();
    }

    @Test
    void draft12NamesAvailableAndWindowBesideTheXHeaders() {
        Reply reply = DRAFT_12.get("/one", "K", "a");

        assertThat(parsed(reply, "RateLimit-Policy")).containsExactly("\"api\";q=100;w=60");
        assertThat(parsed(reply, "RateLimit")).containsExactly("\"api\";a=99;w=60");
        assertThat(reply.remaining()).isEqualTo(99);
    }

    @Test
    void everyLimitIsAPolicyWithItsOwnName() {
        Reply reply = DRAFT_12.get("/several", "K", "b");

        assertThat(parsed(reply, "RateLimit-Policy"))
                .containsExactlyInAnyOrder(
                        "\"api\";q=100;w=60", "\"search/1s\";q=2;w=1", "\"search/1d\";q=1000;w=86400");
        assertThat(parsed(reply, "RateLimit")).hasSize(3).contains("\"search/1s\";a=1;w=1");
    }

    @Test
    void windowBelowASecondIsScaledUp() {
        assertThat(parsed(DRAFT_12.get("/fast"), "RateLimit-Policy")).containsExactly("\"fast\";q=10;w=1");
    }

    @Test
    void noWindowOfARefusalOutlastsRetryAfter() {
        DRAFT_12.statuses(2, "/several", "K", "c");
        Reply reply = DRAFT_12.get("/several", "K", "c");

        assertThat(reply.number("Retry-After")).isEqualTo(1);
        assertThat(parsed(reply, "RateLimit"))
                .containsExactlyInAnyOrder("\"api\";a=98;w=1", "\"search/1s\";a=0;w=1", "\"search/1d\";a=998;w=1");
    }

    @Test
    void redirectHasOnlyTheXHeaders() {
        Reply reply = DRAFT_12.get("/moved", "K", "d");

        assertThat(reply.remaining()).isEqualTo(99);
        assertThat(reply.header("RateLimit")).isNull();
    }

    @Test
    void jitterOnlyAddsToRetryAfter() {
        DRAFT_11.get("/slow", "K", "e");
        List<Long> waits = IntStream.range(0, 30)
                .mapToObj(i -> DRAFT_11.get("/slow", "K", "e").number("Retry-After"))
                .toList();

        assertThat(waits).allSatisfy(wait -> assertThat(wait).isBetween(60L, 90L));
        assertThat(waits.stream().distinct()).hasSizeGreaterThan(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"filtered", "begun", "servlet"})
    void unavailableAnswerHasNoFiguresOfAnEarlierRule(String path) {
        Reply reply = DRAFT_12.get("/outage/" + path);

        assertThat(reply.status()).isEqualTo(503);
        assertThat(reply.number("Retry-After")).isEqualTo(1);
        assertThat(reply.json().get("type").asString()).endsWith("#temporary-reduced-capacity");
        assertThat(reply.response().headers().map().keySet()).noneMatch(name -> name.contains("ratelimit"));
    }

    private static List<String> parsed(Reply reply, String header) {
        return Parser.parseList(reply.header(header)).get().stream()
                .map(ListElement::serialize)
                .toList();
    }
}
