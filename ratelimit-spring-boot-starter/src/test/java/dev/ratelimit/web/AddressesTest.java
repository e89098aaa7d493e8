package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.left;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import jakarta.servlet.http.HttpServletRequest;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.stereotype.Service;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The test's own connection plays the trusted proxy. Spring's forwarding filter is on, and must make no difference. */
class AddressesTest {

    private static final String FOR = "X-Forwarded-For";
    private static final String EXEMPT = "198.51.100.7";
    private static final String BLOCKED = "203.0.113.9";

    @AutoClose
    private static final App APP = common().set("ratelimit.client.trusted-proxies=127.0.0.1,10.0.0.0/8")
            .set("ratelimit.client.key=header:X-API-Key", "ratelimit.client.unlisted=client")
            .rule("all", "path=/actuator/**,/shared", "key=global", "limit=1/h")
            .start();

    @Service
    static class Provider {
        @RateLimited(limit = "1/h")
        void perCaller() {}

        @RateLimited(limit = "1/h", key = "global")
        void quota() {}
    }

    @RestController
    @CrossOrigin("https://app.example")
    static class Api {
        private final Provider provider;

        Api(Provider provider) {
            this.provider = provider;
        }

        @GetMapping("/annotated")
        @RateLimited(limit = "1/h", key = "global")
        void annotated() {
            provider.perCaller();
        }

        @GetMapping("/quota")
        void quota() {
            provider.quota();
        }

        @GetMapping("/shared")
        void shared() {}

        @GetMapping("/seen")
        String seen(HttpServletRequest request) {
            return request.getRemoteAddr();
        }
    }

    private static Setup common() {
        return common("server.forward-headers-strategy=framework");
    }

    private static Setup common(String forwarding) {
        return Setup.with(Api.class, Provider.class)
                .set(forwarding, "ratelimit.client.plan-from=header:X-Plan")
                .set(
                        "ratelimit.exempt=198.51.100.0/24,10.9.9.9",
                        "ratelimit.block=203.0.113.0/24,2001:db8:bad::/48,198.51.100.66")
                .rule("ip", "path=/ip", "key=ip", "limit=1/h")
                .rule("plan", "path=/plan");
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @Test
    void callerIsTheLastAddressThatIsNotATrustedProxy() {
        assertThat(APP.get("/seen", FOR, "192.0.2.99, 192.0.2.1").body()).isEqualTo("192.0.2.99");

        assertThat(from("192.0.2.99, 192.0.2.1, 10.1.1.1")).isEqualTo(200);
        assertThat(from("192.0.2.98, 192.0.2.1")).isEqualTo(429);
        assertThat(from(EXEMPT + ", 192.0.2.1")).isEqualTo(429);
        assertThat(APP.get("/ip", FOR, EXEMPT, FOR, "192.0.2.1").status()).isEqualTo(429);
        assertThat(from("192.0.2.2")).isEqualTo(200);
    }

    @Test
    void untrustedPeerChoosesNeitherAddressNorPlan() {
        try (App app =
                common().set("ratelimit.client.trusted-proxies=10.0.0.0/8").start()) {
            assertThat(app.get("/ip", FOR, "192.0.2.1").status()).isEqualTo(200);
            assertThat(app.get("/ip", FOR, "192.0.2.2").status()).isEqualTo(429);
            assertThat(app.get("/ip", FOR, EXEMPT).status()).isEqualTo(429);
            assertThat(app.get("/ip", "Forwarded", "for=" + EXEMPT).status()).isEqualTo(429);
            assertThat(app.get("/plan", "X-Plan", "paid").remaining()).isEqualTo(59);
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void warnsOfAnUntrustedProxyWhosePlanIsIgnoredThoughNoAddressIsNeeded(CapturedOutput log) {
        try (App app = Setup.with()
                .set("ratelimit.client.trusted-proxies=10.0.0.0/8", "ratelimit.client.plan-from=header:X-Plan")
                .set("ratelimit.client.key=header:X-API-Key", "ratelimit.client.unlisted=client")
                .rule("plan", "path=/plan")
                .start()) {
            app.get("/plan", "X-API-Key", "ann", "X-Plan", "paid", FOR, "192.0.2.1");

            assertThat(log.getAll()).containsOnlyOnce("If that address is your proxy's");
        }
    }

    @Test
    void withoutTrustedProxiesTomcatsAnswerIsTheAddress() {
        try (App app = Setup.with()
                .set("server.forward-headers-strategy=native", "ratelimit.client.ipv6-prefix=48")
                .set("ratelimit.client.key=ip", "ratelimit.client.members.paid=192.0.2.1")
                .rule("plan", "path=/plan")
                .start()) {
            assertThat(app.get("/plan", FOR, "2001:db8:0:1::1").remaining()).isEqualTo(59);
            assertThat(app.get("/plan", FOR, "192.0.2.1, 2001:db8:0:2::1").remaining())
                    .isEqualTo(58);
            assertThat(app.get("/plan", FOR, "junk").remaining()).isEqualTo(59);
            assertThat(app.get("/plan", FOR, "192.0.2.1").remaining()).isEqualTo(599);
        }
    }

    @Test
    void trustedProxiesOverruleTomcatWhileTheApplicationStillSeesTomcatsAnswer() {
        try (App app = common("server.request.header.forwarded.strategy=web-server")
                .set("ratelimit.client.trusted-proxies=127.0.0.1")
                .start()) {
            assertThat(app.get("/seen", FOR, EXEMPT + ", 10.5.5.5").body()).isEqualTo(EXEMPT);
            assertThat(app.statuses(2, "/ip", FOR, EXEMPT + ", 10.5.5.5")).containsExactly(200, 429);
            assertThat(app.get("/ip", FOR, "192.0.2.1, 10.5.5.5").status()).isEqualTo(429);
            assertThat(app.get("/plan", FOR, "192.0.2.1", "X-Plan", "paid").remaining())
                    .isEqualTo(599);
        }
    }

    @Test
    void trustedProxyNamesThePlanInItsLastHeaderLine() {
        assertThat(APP.get("/plan", "X-API-Key", "a", "X-Plan", "PAID").remaining())
                .isEqualTo(599);
        assertThat(APP.get("/plan", "X-API-Key", "b", "X-Plan", "paid", "X-Plan", "free")
                        .remaining())
                .isEqualTo(59);
    }

    @ParameterizedTest
    @CsvSource({
        "192.0.2.1, 192.0.2.1:4711",
        "192.0.2.1, ::ffff:192.0.2.1",
        "192.0.2.1, ::FFFF:C000:201",
        "2001:db8::1, 2001:0DB8:0000:0000:0000:0000:0000:0001",
        "2001:db8::1, [2001:db8::1]:4711",
        "2001:db8::1, 2001:db8::1%eth0",
        "2001:db8::1, 2001:db8::ffff:ffff:ffff:ffff"
    })
    void spellingsOfOneAddressAndAddressesOfOneSubnetAreOneCaller(String first, String second) {
        assertThat(from(first)).isEqualTo(200);
        assertThat(from(EXEMPT + ", " + second)).isEqualTo(429);
        assertThat(from("2001:db8:0:1::1")).isEqualTo(200);
    }

    @Test
    void junkIsOneSharedCallerAndNeverTheProxy() {
        assertThat(from("unknown")).isEqualTo(200);
        for (String junk : List.of("localhost", "999.1.1.1", "1.2.3", "[", ":::", "{x}", "", "x".repeat(4000))) {
            assertThat(from("192.0.2.1, " + junk + ", 10.9.9.9")).as(junk).isEqualTo(429);
        }
        assertThat(APP.get("/ip").status()).isEqualTo(200);
    }

    @Test
    void chainOfMoreThan32HopsCountsAsJunk() {
        assertThat(from("unknown")).isEqualTo(200);
        assertThat(from("192.0.2.1" + ", 10.0.0.1".repeat(32))).isEqualTo(429);
        assertThat(from("192.0.2.1" + ", 10.0.0.1".repeat(31))).isEqualTo(200);
    }

    @Test
    void exemptAddressSkipsEveryRuleButAServicesGlobalOne() {
        assertThat(APP.statuses(3, "/shared", FOR, EXEMPT)).containsOnly(200);
        assertThat(APP.statuses(3, "/annotated", FOR, EXEMPT)).containsOnly(200);
        assertThat(APP.get("/ip", FOR, EXEMPT).header("X-RateLimit-Limit")).isNull();
        assertThat(left(APP, "all", "anyone")).isEqualTo(1);
        assertThat(APP.statuses(2, "/quota", FOR, EXEMPT)).containsExactly(200, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {BLOCKED, "::ffff:" + BLOCKED, "2001:db8:bad:1::1", "198.51.100.66"})
    void blockedAddressGets403EverywhereAndTouchesNoBucket(String address) {
        Reply reply = APP.get("/shared", FOR, address);

        assertThat(reply.status()).isEqualTo(403);
        assertThat(reply.header("Retry-After")).isNull();
        assertThat(reply.header("X-RateLimit-Remaining")).isNull();
        assertThat(reply.json().get("detail").asString()).contains("blocked");
        assertThat(APP.get("/no-rule", FOR, address).status()).isEqualTo(403);
        assertThat(APP.get("/actuator/health", FOR, address).status()).isEqualTo(403);
        assertThat(left(APP, "all", "anyone")).isEqualTo(1);
    }

    @Test
    void healthProbesAndPreflightsPassUncounted() {
        assertThat(APP.statuses(3, "/actuator/health")).containsOnly(200);
        assertThat(APP.statuses(3, "/actuator/health/liveness")).containsOnly(200);
        assertThat(preflight("Accept").status()).isEqualTo(200);
        assertThat(left(APP, "all", "anyone")).isEqualTo(1);
    }

    @ParameterizedTest
    @ValueSource(strings = {"Authorization", "Cookie", "X-API-Key"})
    void withCredentialsTheyCount(String header) {
        assertThat(APP.statuses(2, "/actuator/health", header, "a=b")).containsExactly(200, 429);
        assertThat(preflight(header).status()).isEqualTo(429);
    }

    @Test
    void plainOptionsRequestCounts() {
        assertThat(APP.send("OPTIONS", "/shared", "").remaining()).isZero();
    }

    private static Reply preflight(String header) {
        return APP.send(
                "OPTIONS",
                "/shared",
                "",
                "Origin",
                "https://app.example",
                "Access-Control-Request-Method",
                "GET",
                header,
                "a=b");
    }

    private static int from(String hops) {
        return APP.get("/ip", FOR, hops).status();
    }
}
