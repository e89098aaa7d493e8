package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.basic;
import static dev.ratelimit.web.Setup.form;
import static dev.ratelimit.web.Setup.left;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.cors.CorsConfiguration;

/** Rules on either side of Spring Security, with HTTP Basic and form login. */
@ExtendWith(OutputCaptureExtension.class)
class SecurityStagesTest {

    private static final String LOOPBACK = "127.0.0.1";
    private static final String ALLOWED = "https://app.example";
    private static final String[] ANN = basic("ann", "right");
    private static final String[] BOB = basic("bob", "right");

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set(
                    "ratelimit.client.plan-from=authority:PLAN_",
                    "ratelimit.plans.gold=50000/h",
                    "spring.security.filter.order=7")
            .rule("address", "path=/api/**", "key=ip", "limit=10/h")
            .rule("user", "path=/api/**", "limit=1/h")
            .rule("plan", "path=/plan,/open")
            .rule("late", "path=/late", "key=principal", "limit=9/h")
            .startSecured();

    @RestController
    static class Beans {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            CorsConfiguration cors = new CorsConfiguration();
            cors.addAllowedOrigin(ALLOWED);
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/open", "/error")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .cors(settings -> settings.configurationSource(request -> cors))
                    .csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("right")
                    .authorities(
                            switch (name) {
                                case "paying" -> new String[] {"PLAN_PAID"};
                                case "many" -> new String[] {"PLAN_FREE", "PLAN_GOLD", "PLAN_PAID", "PLAN_UNKNOWN"};
                                default -> new String[] {"paid"};
                            })
                    .build();
        }

        @Bean
        PasswordEncoder passwords() {
            return new PlainPasswords();
        }

        @GetMapping("/api/closed")
        @RateLimited(limit = "0")
        void closed() {}
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @Test
    void addressRuleCountsWhatSecurityRejects() {
        assertThat(APP.get("/api/x").remaining()).isEqualTo(9);
        assertThat(APP.statuses(9, "/api/x", basic("ann", "wrong"))).containsOnly(401);
        assertThat(APP.get("/api/x", basic("ann", "wrong")).status()).isEqualTo(429);
        assertThat(left(APP, "user", "ann")).isEqualTo(1);
    }

    @Test
    void userRuleSeesTheUserAndItsRefusalRefundsTheAddressRule() {
        assertThat(APP.statuses(20, "/api/x", ANN))
                .startsWith(200)
                .containsOnlyOnce(200)
                .containsOnly(200, 429);
        assertThat(APP.get("/api/x", BOB).header("X-RateLimit-Limit")).isEqualTo("1");
        assertThat(left(APP, "address", LOOPBACK)).isEqualTo(8);
    }

    @Test
    void annotationsRefusalRefundsBothFilterStages() {
        assertThat(APP.get("/api/closed", ANN).status()).isEqualTo(429);
        assertThat(left(APP, "address", LOOPBACK)).isEqualTo(10);
        assertThat(left(APP, "user", "ann")).isEqualTo(1);
    }

    @Test
    void planRuleRunsBeforeSecurityWhenAHeaderNamesTheCaller() {
        try (App app = Setup.with(Beans.class)
                .set(
                        "ratelimit.client.key=header:X-API-Key",
                        "ratelimit.client.unlisted=client",
                        "ratelimit.plans.free=2/h")
                .rule("api", "path=/api/**")
                .startSecured()) {
            assertThat(app.statuses(3, "/api/x", "X-API-Key", "a")).containsExactly(401, 401, 429);
        }
    }

    @Test
    void sessionAndBasicAreOneUser() {
        String session = form(APP, "/login", "username=ann&password=right")
                .header("Set-Cookie")
                .split(";", 2)[0];

        assertThat(APP.get("/plan", "Cookie", session).remaining()).isEqualTo(59);
        assertThat(APP.get("/plan", ANN).remaining()).isEqualTo(58);
    }

    @Test
    void anonymousUserIsNotAPrincipal() {
        assertThat(APP.get("/open").remaining()).isEqualTo(59);
        assertThat(APP.get("/open", basic("anonymousUser", "right")).remaining())
                .isEqualTo(59);
    }

    @ParameterizedTest
    @CsvSource({"ann, 60", "paying, 600", "many, 50000"})
    void mostGenerousAuthorityWithThePrefixGivesThePlan(String user, long limit) {
        assertThat(APP.get("/plan", basic(user, "right")).number("X-RateLimit-Limit"))
                .isEqualTo(limit);
    }

    @Test
    void warnsOnceOfARuleThatMissedWhatSecurityAnswered(CapturedOutput log) {
        String warning = "Rule 'late' needs the authenticated caller";
        APP.get("/late", ANN);
        assertThat(log.getAll()).doesNotContain(warning);

        assertThat(APP.statuses(3, "/late")).containsOnly(401);
        await().untilAsserted(
                        () -> assertThat(log.getAll()).containsOnlyOnce(warning).contains("key: ip"));
    }

    @ParameterizedTest
    @CsvSource({"address, 127.0.0.1, 10", "user, ann, 1"})
    void securitysCorsSettingsApplyToRefusalsOfEitherStage(String rule, String id, long tokens) {
        APP.bean(RateLimiter.class).tryAcquire(rule, Client.of(id), tokens);
        Reply reply = APP.get("/api/x", ANN[0], ANN[1], "Origin", ALLOWED);

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.header("Cache-Control")).isEqualTo("no-store");
        assertThat(reply.header("Access-Control-Allow-Origin")).isEqualTo(ALLOWED);
        assertThat(reply.header("Access-Control-Expose-Headers")).contains("Retry-After");
        assertThat(APP.get("/api/x", "Origin", "https://other.example").header("Access-Control-Allow-Origin"))
                .isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"key=principal limit=5/h", "key=ip"})
    void failureRuleThatNeedsTheUserOrTheirPlanStopsStartUp(String fields, CapturedOutput log) {
        Setup setup = Setup.with(Beans.class)
                .rule("login", "path=/login", "count=failures")
                .rule("login", fields.split(" "));

        assertThatThrownBy(() -> setup.startSecured().close()).hasStackTraceContaining("ratelimit.rules.login.count");
        assertThat(log.getAll()).contains("runs after Spring Security", "param:username");
    }
}
