package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.advance;
import static dev.ratelimit.web.Setup.left;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.stereotype.Service;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Several rules on one request, in one stage and across stages. */
class AllOrNothingTest {

    private static final String[] A = {"X-API-Key", "a"};
    private static final String[] B = {"X-API-Key", "b"};

    @AutoClose
    private static final App APP = Setup.with(Api.class, Mailer.class)
            .set("ratelimit.client.key=header:X-API-Key", "ratelimit.client.unlisted=client")
            .rule("a-global", "path=/global-first,/global-in-filter", "key=global", "limit=10/h")
            .rule("m-user", "path=/global-first,/user-first,/user-in-filter", "limit=1/h")
            .rule("z-global", "path=/user-first", "key=global", "limit=10/h")
            .rule("burst", "path=/burst", "limit=5/s burst 10")
            .rule("minute", "path=/both", "limit=1/min")
            .rule("hour", "path=/both", "limit=1/h")
            .rule("wide", "path=/both,/twice,/mail", "limit=100/h")
            .start();

    @Service
    static class Mailer {
        @RateLimited(value = "mail", limit = "2/h")
        void send() {}
    }

    @RestController
    static class Api {
        private final Mailer mailer;

        Api(Mailer mailer) {
            this.mailer = mailer;
        }

        @GetMapping("/global-in-filter")
        @RateLimited("m-user")
        void user() {}

        @GetMapping("/user-in-filter")
        @RateLimited("z-global")
        void global() {}

        @GetMapping("/twice")
        @RateLimited("wide")
        void twice() {}

        @GetMapping("/mail")
        void mail() {
            mailer.send();
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @ParameterizedTest
    @CsvSource({
        "/global-first, a-global",
        "/user-first, z-global",
        "/global-in-filter, a-global",
        "/user-in-filter, z-global"
    })
    void oneCallersFloodDoesNotDrainTheGlobalBucket(String path, String global) {
        assertThat(APP.statuses(20, path, A))
                .startsWith(200)
                .containsOnlyOnce(200)
                .containsOnly(200, 429);
        assertThat(APP.get(path, B).status()).isEqualTo(200);
        assertThat(left(APP, global, "anyone")).isEqualTo(8);
    }

    @ParameterizedTest
    @CsvSource({
        "/global-first, a-global",
        "/user-first, z-global",
        "/global-in-filter, a-global",
        "/user-in-filter, z-global"
    })
    void globalRefusalCostsTheCallerNothing(String path, String global) {
        APP.bean(RateLimiter.class).tryAcquire(global, Client.of("anyone"), 10);

        assertThat(APP.get(path, A).status()).isEqualTo(429);
        assertThat(left(APP, "m-user", "a")).isEqualTo(1);
    }

    @Test
    void burstPassesAndTheRestAreToldToWaitOneSecond() {
        List<Reply> replies =
                IntStream.range(0, 12).mapToObj(i -> APP.get("/burst", A)).toList();

        assertThat(replies.subList(0, 10)).extracting(Reply::status).containsOnly(200);
        assertThat(replies.subList(10, 12)).extracting(Reply::status).containsOnly(429);
        assertThat(replies.subList(10, 12))
                .extracting(reply -> reply.header("Retry-After"))
                .containsOnly("1");
    }

    @Test
    void fewestLeftDecidesAPassAndTheLongestWaitARefusal() {
        assertThat(APP.get("/both", A).number("X-RateLimit-Limit")).isEqualTo(1);
        Reply refused = APP.get("/both", A);

        assertThat(refused.number("Retry-After")).isEqualTo(3600);
        assertThat(refused.json().get("violated-policies").toString())
                .contains("minute", "hour")
                .doesNotContain("wide");
        advance(APP, 3599);
        assertThat(APP.get("/both", A).number("Retry-After")).isEqualTo(1);
        advance(APP, 1);
        assertThat(APP.get("/both", A).status()).isEqualTo(200);
    }

    @Test
    void ruleMetByPathAndByAnnotationIsChargedOnce() {
        assertThat(APP.get("/twice", A).header("X-RateLimit-Remaining")).isEqualTo("99");
        assertThat(left(APP, "wide", "a")).isEqualTo(99);
    }

    @Test
    void serviceMethodAddsHeadersOnlyWhenItRefusesAndRefundsNoEarlierStage() {
        assertThat(APP.get("/mail", A).remaining()).isEqualTo(99);
        APP.get("/mail", A);
        Reply refused = APP.get("/mail", A);

        assertThat(refused.status()).isEqualTo(429);
        assertThat(refused.number("X-RateLimit-Limit")).isEqualTo(2);
        assertThat(left(APP, "wide", "a")).isEqualTo(97);
    }
}
