package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.form;
import static dev.ratelimit.web.Setup.left;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.net.Socket;
import java.security.Principal;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Who a request counts as, without Spring Security. */
@ExtendWith(OutputCaptureExtension.class)
class KeysTest {

    private static final String KEY = "X-API-Key";
    private static final String LOOPBACK = "127.0.0.1";

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set("ratelimit.client.key=header:X-API-Key", "ratelimit.client.unlisted=anonymous")
            .set("ratelimit.client.members.free=plain,other", "ratelimit.client.members.paid=gold")
            .set("ratelimit.plans.guest=7/h", "ratelimit.client.anonymous-plan=guest")
            .rule("plan", "path=/plan")
            .rule("tiered", "path=/tiered", "limit=0", "plans.free=2/h, 5/day", "plans.paid=unlimited")
            .rule("header", "path=/header", "key=header:X-Team", "limit=1/h")
            .rule("param", "path=/param", "key=param:user", "limit=1/h")
            .rule("variable", "path=/u/{id}", "key=path:id", "limit=1/h")
            .rule("ip", "path=/ip", "key=ip", "limit=1/h")
            .rule("global", "path=/global", "key=global", "limit=1/h")
            .rule("principal", "path=/principal", "key=principal", "limit=1/h")
            .rule("bean", "path=/bean", "key=bean:tenant")
            .rule("pair", "path=/pair", "key=header:A,header:B", "limit=1/h")
            .rule("json-login", "path=/json", "key=param:username", "limit=9/h")
            .rule("sometimes", "path=/sometimes", "key=header:X-Team", "limit=9/h")
            .start();

    @RestController
    static class Beans {
        @Bean
        KeyResolver tenant() {
            return request -> {
                if ("broken".equals(request.getHeader("X-Tenant"))) {
                    throw new IllegalStateException("secret-tenant");
                }
                return Optional.ofNullable(request.getHeader("X-Tenant"));
            };
        }

        @Bean
        FilterRegistrationBean<Filter> ownAuthentication() {
            FilterRegistrationBean<Filter> registration =
                    new FilterRegistrationBean<>((request, response, chain) -> chain.doFilter(
                            new HttpServletRequestWrapper((HttpServletRequest) request) {
                                @Override
                                public Principal getUserPrincipal() {
                                    String name = getHeader("X-User");
                                    return name == null ? null : () -> name;
                                }
                            },
                            response));
            registration.setOrder(-102);
            return registration;
        }

        @GetMapping("/orders/{id}")
        @RateLimited(limit = "1/h", key = "path:id")
        String order() {
            return "ok";
        }

        @PostMapping("/param")
        String user(@RequestParam("user") String user) {
            return user;
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @Test
    void membersGetTheirPlanAndTheirOwnBucket() {
        assertThat(APP.get("/plan", KEY, "plain").remaining()).isEqualTo(59);
        assertThat(APP.get("/plan", KEY, "other").remaining()).isEqualTo(59);
        assertThat(APP.get("/plan", KEY, "gold").remaining()).isEqualTo(599);
    }

    @Test
    void inventedBlankAndMissingIdsShareTheAddressOnTheAnonymousPlan() {
        assertThat(APP.get("/plan").remaining()).isEqualTo(6);
        assertThat(APP.get("/plan", KEY, "invented").remaining()).isEqualTo(5);
        assertThat(APP.get("/plan", KEY, "GOLD").remaining()).isEqualTo(4);
        assertThat(APP.get("/plan", KEY, " ").remaining()).isEqualTo(3);
    }

    @Test
    void ruleGivesEachPlanItsOwnLimits() {
        assertThat(APP.statuses(3, "/tiered", KEY, "plain")).containsExactly(200, 200, 429);
        assertThat(APP.statuses(6, "/tiered", KEY, "gold")).containsOnly(200);
        assertThat(APP.get("/tiered", KEY, "gold").header("X-RateLimit-Limit")).isNull();
        assertThat(APP.get("/tiered").status()).isEqualTo(429);
    }

    @ParameterizedTest
    @CsvSource({"/header, X-Team", "/principal, X-User"})
    void eachValueHasItsBucketAndAMissingOneCountsByAddress(String path, String header) {
        assertThat(APP.statuses(2, path, header, "a")).containsExactly(200, 429);
        assertThat(APP.statuses(2, path, header, "A")).containsExactly(200, 429);
        assertThat(APP.statuses(2, path)).containsExactly(200, 429);
    }

    @Test
    void parameterIsOneAccountHoweverItIsTypedOrSent() {
        assertThat(form(APP, "/param", "user=Ann").body()).isEqualTo("Ann");
        assertThat(form(APP, "/param", "user=+ANN+").status()).isEqualTo(429);
        assertThat(APP.get("/param?user=%61nn").status()).isEqualTo(429);
        assertThat(APP.get("/param?user=ann&user=bob").status()).isEqualTo(429);
        assertThat(APP.get("/param?user=bob").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/u/", "/orders/"})
    void pathVariableCountsAsDecodedText(String prefix) {
        assertThat(APP.get(prefix + "1").status()).isEqualTo(200);
        assertThat(APP.get(prefix + "%31").status()).isEqualTo(429);
        assertThat(APP.get(prefix + "1;a=b").status()).isEqualTo(429);
        assertThat(APP.get(prefix + "01").status()).isEqualTo(429);
        assertThat(APP.get(prefix + "2").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/ip", "/global"})
    void addressAndGlobalRulesIgnoreTheId(String path) {
        assertThat(APP.get(path, KEY, "plain").status()).isEqualTo(200);
        assertThat(APP.get(path, KEY, "gold").status()).isEqualTo(429);
    }

    @Test
    void keyResolverNamesTheBucketAndTheClientGivesThePlan() {
        assertThat(APP.get("/bean", KEY, "plain", "X-Tenant", "a").remaining()).isEqualTo(59);
        assertThat(APP.get("/bean", KEY, "other", "X-Tenant", "a").remaining()).isEqualTo(58);
        assertThat(APP.get("/bean", KEY, "gold", "X-Tenant", "b").remaining()).isEqualTo(599);
    }

    @Test
    void throwingKeyResolverCountsByAddressOnTheDefaultPlan(CapturedOutput log) {
        assertThat(APP.get("/bean", KEY, "gold", "X-Tenant", "broken").remaining())
                .isEqualTo(59);
        assertThat(APP.get("/bean", KEY, "gold", "X-Tenant", "broken").remaining())
                .isEqualTo(58);
        assertThat(APP.get("/bean", KEY, "plain").remaining()).isEqualTo(57);
        assertThat(log.getAll())
                .containsOnlyOnce("The KeyResolver 'tenant' threw")
                .doesNotContain("secret-tenant");
    }

    @Test
    void partsOfAKeyCannotBeShiftedIntoAnotherCallersBucket() {
        assertThat(APP.statuses(2, "/pair", "A", "x:y", "B", "z")).containsExactly(200, 429);
        assertThat(APP.get("/pair", "A", "x", "B", "y:z").status()).isEqualTo(200);
        assertThat(APP.get("/pair", "A", "x:yz").status()).isEqualTo(200);
    }

    @Test
    void idThatLooksLikeAnAddressIsNotThatAddress() {
        assertThat(APP.get("/header", "X-Team", LOOPBACK).status()).isEqualTo(200);
        assertThat(APP.get("/header").status()).isEqualTo(200);
    }

    @Test
    void oddValuesEachGetABucketOfTheirOwn() {
        String huge = "k".repeat(6000);
        for (String value : List.of("{a}", "}{", "a:b", "{}", "*", "%s%n", "${x}", "#{1+1}", huge, huge + "x")) {
            assertThat(APP.statuses(2, "/header", "X-Team", value)).containsExactly(200, 429);
        }
        for (String value : List.of("%E6%97%A5", "%E6%9C%AC", "%F0%9F%98%80", "a%00b", "a%0D%0Ab")) {
            assertThat(APP.statuses(2, "/param?user=" + value)).containsExactly(200, 429);
        }
        assertThat(left(APP, "header", "a")).isEqualTo(1);
    }

    @Test
    void nonAsciiHeaderBytesAreKeysLikeAnyOther() throws IOException {
        assertThat(List.of(rawStatus("日"), rawStatus("本"), rawStatus("日"))).containsExactly("200", "200", "429");
    }

    @Test
    void firstOfARepeatedHeaderCounts() {
        assertThat(APP.get("/header", "X-Team", "a", "X-Team", "b").status()).isEqualTo(200);
        assertThat(APP.get("/header", "X-Team", "a", "X-Team", "c").status()).isEqualTo(429);
        assertThat(APP.get("/header", "X-Team", "b").status()).isEqualTo(200);
    }

    @Test
    void malformedFormCountsByAddressAndIsTheApplicationsToRefuse() {
        assertThat(form(APP, "/param", "user=%zz").status()).isEqualTo(400);
        assertThat(APP.get("/param").status()).isEqualTo(429);
    }

    @Test
    void malformedMultipartBodyCountsByAddressToo() {
        Reply reply = APP.send("POST", "/param", "junk", "Content-Type", "multipart/form-data; boundary=x");

        assertThat(reply.status()).isEqualTo(400);
        assertThat(APP.get("/param").status()).isEqualTo(429);
    }

    @Test
    void warnsOnceOfAKeyPartThatHasNeverBeenPresent(CapturedOutput log) {
        APP.postJson("/json", "{\"username\":\"ann\"}");
        APP.postJson("/json", "{\"username\":\"bob\"}");
        APP.get("/sometimes", "X-Team", "a");
        APP.get("/sometimes");

        assertThat(log.getAll())
                .containsOnlyOnce("Rule 'json-login' counts by param:username")
                .doesNotContain("Rule 'sometimes'");
    }

    @Test
    void forwardedHeadersAreIgnoredWithOneWarningWhileNoProxyIsTrusted(CapturedOutput log) {
        assertThat(APP.get("/ip", "X-Forwarded-For", "192.0.2.1").status()).isEqualTo(200);
        assertThat(APP.get("/ip", "X-Forwarded-For", "192.0.2.2").status()).isEqualTo(429);
        assertThat(log.getAll()).containsOnlyOnce("List your proxies in ratelimit.client.trusted-proxies");
    }

    // The JDK's client replaces what is not ASCII.
    private static String rawStatus(String team) throws IOException {
        try (Socket socket = new Socket(LOOPBACK, APP.port())) {
            socket.setSoTimeout(30_000);
            socket.getOutputStream().write(("GET /header HTTP/1.0\r\nX-Team: " + team + "\r\n\r\n").getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8).split(" ", 3)[1];
        }
    }
}
