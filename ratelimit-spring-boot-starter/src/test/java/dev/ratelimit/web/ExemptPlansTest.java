package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.basic;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.http.HttpStatus;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.server.ResponseStatusException;

/** Users whose name begins with "staff" have a role that is an exempt plan. */
class ExemptPlansTest {

    private static final String[] STAFF = basic("staff", "right");
    private static final String[] ANN = basic("ann", "right");

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set(
                    "ratelimit.client.plan-from=authority:ROLE_",
                    "ratelimit.plans.internal=1/h",
                    "ratelimit.exempt-plans=Internal",
                    "ratelimit.client.trusted-proxies=127.0.0.1",
                    "ratelimit.block=198.51.100.9",
                    "management.endpoints.web.exposure.include=ratelimitclients",
                    "management.endpoint.ratelimitclients.access=unrestricted",
                    "ratelimit.operator-role=none")
            .rule("address", "path=/api", "key=ip", "limit=2/h")
            .rule("everyone", "path=/api,/early", "key=global", "limit=3/h")
            .rule("user", "path=/api", "limit=2/h")
            .rule("credit", "path=/api", "key=ip", "limit=2/h", "plans.paid=2/h")
            .rule("guesses", "path=/guess", "key=ip", "limit=2/h", "count=failures")
            .rule("job", "programmatic=true", "limit=1/h")
            .rule("provider", "programmatic=true", "key=global", "limit=1/h")
            .startSecured();

    static class Carrier {
        @RateLimited(value = "carrier", key = "global", limit = "2/h")
        public void ship() {}

        @RateLimited(value = "label", limit = "1/h")
        public void label() {}
    }

    @RestController
    @Import(Carrier.class)
    static class Beans {
        private final Carrier carrier;

        Beans(Carrier carrier) {
            this.carrier = carrier;
        }

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.requestMatchers("/error")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .csrf(csrf -> csrf.disable())
                    .httpBasic(Customizer.withDefaults())
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("right")
                    .roles("PAID", name.startsWith("staff") ? "INTERNAL" : "USER")
                    .build();
        }

        @Bean
        PasswordEncoder passwords() {
            return new PlainPasswords();
        }

        @GetMapping("/handler")
        @RateLimited(value = "handler", key = "global", limit = "1/h")
        public void handler() {}

        @GetMapping("/ship")
        public void ship() {
            carrier.label();
            carrier.ship();
        }

        @GetMapping("/guess")
        public void guess() {
            throw new ResponseStatusException(HttpStatus.FORBIDDEN);
        }
    }

    @Test
    void rulesOnEitherSideOfSecurityKeepNothingOfAnExemptCallers() {
        assertThat(APP.statuses(5, "/api", STAFF)).containsOnly(200);
        Reply reply = APP.get("/early", STAFF);
        assertThat(reply.header("X-RateLimit-Limit")).isNull();
        assertThat(APP.statuses(3, "/api", ANN)).containsExactly(200, 200, 429);
        assertThat(APP.statuses(2, "/early", ANN)).containsExactly(200, 429);
    }

    @Test
    void aHandlersGlobalRuleIsPassedOverAndAServicesIsNot() {
        assertThat(APP.statuses(3, "/handler", STAFF)).containsOnly(200);
        assertThat(APP.statuses(2, "/handler", ANN)).containsExactly(200, 429);
        assertThat(APP.statuses(3, "/ship", STAFF)).containsExactly(200, 200, 429);
    }

    @Test
    void theBeanChargesOnlyAGlobalRule() {
        RateLimiter limiter = APP.bean(RateLimiter.class);
        Client staff = Client.of("batch", "internal");
        assertThat(limiter.tryAcquire("job", staff, 50).allowed()).isTrue();
        assertThat(limiter.tryAcquire("provider", staff).allowed()).isTrue();
        assertThat(limiter.tryAcquire("provider", staff).allowed()).isFalse();
    }

    @Test
    void failuresStillCount() {
        assertThat(APP.statuses(3, "/guess", STAFF)).containsExactly(403, 403, 429);
    }

    @Test
    void bansAndTheBlockListStillHold() {
        String[] banned = basic("staff-2", "right");
        assertThat(APP.postJson("/actuator/ratelimitclients", "{\"client\":\"staff-2\",\"banFor\":\"1h\"}", STAFF)
                        .status())
                .isEqualTo(200);
        assertThat(APP.get("/other", banned).status()).isEqualTo(429);
        assertThat(APP.get("/other", STAFF[0], STAFF[1], "X-Forwarded-For", "198.51.100.9")
                        .status())
                .isEqualTo(403);
    }
}
