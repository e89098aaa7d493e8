package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.basic;
import static dev.ratelimit.web.Setup.form;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.Usage;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Rules with {@code when} and {@code unless}, on either side of Spring Security. */
class ConditionsTest {

    private static final String[] ANN = basic("ann", "right");
    private static final String[] ADMIN = basic("admin", "right");
    private static final String[] GOLD = basic("gold", "right");

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set(
                    "ratelimit.client.plan-from=authority:PLAN_",
                    "ratelimit.plans.gold=5000/h",
                    "ratelimit.plan-extends.gold=paid",
                    "ratelimit.usage-path=/usage")
            .rule("guests", "path=/open/guests,/closed/guests", "when=anonymous", "key=ip", "limit=2/h")
            .rule(
                    "tenant",
                    "path=/open/tenant,/closed/tenant",
                    "when=header:X-Tenant",
                    "key=header:X-Tenant",
                    "limit=1/h")
            .rule("csv", "path=/open/csv", "when=param:format=csv*", "unless=header:X-Tier=gold", "limit=1/h")
            .rule("host", "path=/open/host", "when=host:*.example.com", "limit=0")
            .rule("near", "path=/open/near", "when=ip:127.0.0.0/8", "unless=ip:10.0.0.0/8", "limit=0")
            .rule("far", "path=/open/far", "unless=ip:127.0.0.1", "limit=0")
            .rule("paying", "path=/open/paying", "when=plan:paid", "limit=7/h")
            .rule("login", "path=/login", "method=POST", "unless=authority:ADMIN", "key=ip", "limit=2/h")
            .rule("staff", "path=/closed/staff", "when=authority:ADMIN", "key=ip", "limit=1/h")
            .rule("flagged", "path=/open/flagged", "unless=bean:flag", "limit=1/h")
            .rule("annotated", "unless=authority:ADMIN")
            .rule("coded", "programmatic=true", "when=plan:free", "unless=header:X-Tier", "limit=1/h")
            .startSecured();

    @RestController
    static class Beans {
        @Autowired
        RateLimiter limiter;

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/closed/**")
                            .authenticated()
                            .anyRequest()
                            .permitAll())
                    .csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("right")
                    .authorities(name.equals("gold") ? "PLAN_GOLD" : name.toUpperCase(Locale.ROOT))
                    .build();
        }

        @Bean
        PasswordEncoder passwords() {
            return new PlainPasswords();
        }

        @Bean
        KeyResolver flag() {
            return request -> Optional.ofNullable(request.getHeader("X-Flag"))
                    .map(flag -> String.valueOf(Integer.parseInt(flag)));
        }

        @GetMapping("/open/annotated")
        @RateLimited(value = "annotated", limit = "1/h")
        void annotated() {}

        @GetMapping("/open/coded")
        void coded() {
            limiter.tryAcquire("coded", Client.of("customer")).orThrow();
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @Test
    void guestsDoNotLockOutACustomerAtTheirAddress() {
        assertThat(APP.statuses(3, "/open/guests")).containsExactly(200, 200, 429);
        assertThat(APP.statuses(3, "/closed/guests")).containsExactly(401, 401, 429);

        assertThat(APP.statuses(5, "/closed/guests", ANN)).containsOnly(200);
        assertThat(APP.get("/open/guests", ANN).header("X-RateLimit-Limit")).isNull();
    }

    @Test
    void ruleByAddressCountsWhatSecurityAnswersUntilItIsReset() {
        assertThat(APP.statuses(3, "/closed/guests", basic("ann", "wrong"))).containsExactly(401, 401, 429);
        assertThat(Stream.generate(() -> form(APP, "/login", "username=admin&password=wrong")
                                .status())
                        .limit(3))
                .containsExactly(302, 302, 429);

        APP.bean(RateLimiter.class).reset("login", Client.of("127.0.0.1"));

        assertThat(form(APP, "/login", "username=admin&password=right").status())
                .isEqualTo(302);
    }

    @Test
    void ruleForAnAuthorityIgnoresWhatSecurityRejects() {
        assertThat(APP.statuses(3, "/closed/staff")).containsOnly(401);
        assertThat(APP.statuses(3, "/closed/staff", ANN)).containsOnly(200);
        assertThat(APP.statuses(2, "/closed/staff", ADMIN)).containsExactly(200, 429);
    }

    @Test
    void emptyKeyIsSkippedAndTheRuleStillRunsBeforeSecurity() {
        assertThat(APP.statuses(3, "/open/tenant")).containsOnly(200);
        assertThat(APP.statuses(3, "/open/tenant", "X-Tenant", "")).containsOnly(200);
        assertThat(APP.statuses(2, "/closed/tenant", "X-Tenant", "a")).containsExactly(401, 429);
    }

    @Test
    void everyTermOfWhenMustHoldAndNoneOfUnless() {
        assertThat(APP.statuses(2, "/open/csv?format=json")).containsOnly(200);
        assertThat(APP.statuses(2, "/open/csv?format=csv", "X-Tier", "gold")).containsOnly(200);
        assertThat(APP.statuses(2, "/open/csv?format=csv-zip", "X-Tier", "golden"))
                .containsExactly(200, 429);
        assertThat(APP.get("/open/csv?format=CSV").status()).isEqualTo(429);
        assertThat(form(APP, "/open/csv", "format=csv").status()).isEqualTo(429);
    }

    @Test
    void addressesAreHeldAgainstBlocks() {
        assertThat(APP.get("/open/near").status()).isEqualTo(429);
        assertThat(APP.get("/open/far").status()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource({"a.example.com, 429", "A.b.Example.COM.:8443, 429", "example.com, 200", "badexample.com, 200"})
    void hostHasOneSpelling(String host, String status) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), APP.port())) {
            socket.getOutputStream().write(("GET /open/host HTTP/1.0\r\nHost: " + host + "\r\n\r\n").getBytes(UTF_8));
            assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
                    .startsWith("HTTP/1.1 " + status);
        }
    }

    @Test
    void planIncludesThoseThatExtendIt() {
        assertThat(APP.get("/open/paying", GOLD).remaining()).isEqualTo(6);
        assertThat(APP.get("/open/paying", ANN).header("X-RateLimit-Limit")).isNull();
    }

    @Test
    void ruleAppliesWhenItsResolverThrowsAndAsksTheCallerBackSoon() {
        assertThat(APP.statuses(3, "/open/flagged", "X-Flag", "1")).containsOnly(200);
        assertThat(APP.get("/open/flagged", "X-Flag", "boom").status()).isEqualTo(200);

        assertThat(APP.get("/open/flagged", "X-Flag", "boom").number("Retry-After"))
                .isEqualTo(2);
        assertThat(APP.get("/open/flagged").number("Retry-After")).isEqualTo(3600);
    }

    @Test
    void annotationsRuleTakesItsConditionFromTheProperties() {
        assertThat(APP.statuses(2, "/open/annotated", ADMIN)).containsOnly(200);
        assertThat(APP.statuses(2, "/open/annotated", ANN)).containsExactly(200, 429);
    }

    @Test
    void beanAsksAboutTheNamedClientAndTheThreadsRequest() {
        RateLimiter limiter = APP.bean(RateLimiter.class);
        assertThat(APP.statuses(2, "/open/coded", "X-Tier", "any")).containsOnly(200);
        assertThat(APP.statuses(2, "/open/coded", GOLD)).containsExactly(200, 429);

        assertThat(limiter.tryAcquire("coded", Client.of("customer")).allowed()).isFalse();
        assertThat(limiter.peek("coded", Client.of("customer", "paid")).allowed())
                .isTrue();
        assertThat(limiter.tryAcquire("coded", Client.of("other", "paid"), 5).allowed())
                .isTrue();
        assertThat(limiter.call("coded", Client.of("customer", "paid"), () -> "done"))
                .isEqualTo("done");
        limiter.reserve(Client.of("customer", "paid"), 5, "coded").close();
        assertThatThrownBy(() -> limiter.reserve(Client.of("customer"), 1, "coded"))
                .isInstanceOf(RateLimitExceededException.class);
    }

    @Test
    void usageListsOnlyWhatAppliesToTheCallerOrWhatTheyHaveSpent() {
        assertThat(usage(GOLD)).contains("paying", "annotated").doesNotContain("coded", "csv", "far");
        assertThat(usage(ADMIN)).contains("coded").doesNotContain("paying", "annotated");

        APP.get("/open/csv?format=csv", GOLD);

        assertThat(usage(GOLD)).contains("csv");
        assertThat(APP.bean(RateLimiter.class).usage(Client.of("ann")))
                .extracting(Usage::rule)
                .contains("csv")
                .doesNotContain("paying");
    }

    @Test
    void callerWhoMayBeACustomerIsNoGuestButIsStillLimited() {
        try (App app = Setup.with(Lookup.class)
                .set(
                        "ratelimit.client.key=bean:apiKey",
                        "ratelimit.client.unlisted=anonymous",
                        "ratelimit.plans.free=3/h")
                .rule("api", "path=/api")
                .rule("guests", "path=/api,/alone", "when=anonymous", "limit=1/h")
                .rule("own", "path=/own", "when=plan:paid", "limit=1/h")
                .start()) {
            for (String key : List.of("unanswered", "boom")) {
                assertThat(app.statuses(2, "/api")).containsExactly(200, 429);
                assertThat(app.statuses(2, "/api", "X-API-Key", key)).containsOnly(200);
                assertThat(app.get("/api", "X-API-Key", key).number("Retry-After"))
                        .isEqualTo(2);
                assertThat(app.get("/alone", "X-API-Key", key).number("Retry-After"))
                        .isEqualTo(2);
                assertThat(app.get("/own", "X-API-Key", key).status()).isEqualTo(200);
                assertThat(app.get("/own", "X-API-Key", key).number("Retry-After"))
                        .isEqualTo(2);
                app.bean(RateLimiter.class).resetAll();
            }
            assertThat(app.statuses(2, "/api", "X-API-Key", "invented")).containsExactly(200, 429);
            assertThat(app.statuses(3, "/alone", "X-API-Key", "customer")).containsOnly(200);
            assertThat(app.get("/own", "X-API-Key", "customer").remaining()).isEqualTo(4);
        }
    }

    @Configuration(proxyBeanMethods = false)
    static class Lookup {
        @Bean
        KeyResolver apiKey() {
            return request -> {
                if ("boom".equals(request.getHeader("X-API-Key"))) {
                    throw new IllegalStateException("The resolver is broken");
                }
                return Optional.ofNullable(request.getHeader("X-API-Key"));
            };
        }

        @Bean
        SubscriptionLookup subscriptions() {
            return id -> switch (id) {
                case "unanswered" -> throw new IllegalStateException("The database is down");
                case "customer" -> Optional.of(Subscription.of("paid").withLimit("own", "5/h"));
                default -> Optional.empty();
            };
        }
    }

    private static List<String> usage(String[] user) {
        return APP.get("/usage", user).json().findValuesAsString("rule");
    }
}
