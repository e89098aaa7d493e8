package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.basic;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import java.security.Principal;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.crypto.password.PasswordEncoder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Users who are named as in "ann@acme" have an authority that names their organisation. There is no lookup. */
class SignedInAccountsTest {

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set("ratelimit.client.account-from=authority:ORG_")
            .rule("org", "path=/api", "key=account", "limit=3/h")
            .rule("user", "path=/api", "limit=2/h")
            .rule("tokens", "programmatic=true", "key=account", "limit=100/h")
            .startSecured();

    @RestController
    static class Beans {
        private final RateLimiter limiter;

        Beans(RateLimiter limiter) {
            this.limiter = limiter;
        }

        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                    .httpBasic(Customizer.withDefaults())
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("right")
                    .authorities(name.contains("@") ? "ORG_" + name.split("@", -1)[1] : "USER")
                    .build();
        }

        @Bean
        PasswordEncoder passwords() {
            return new PlainPasswords();
        }

        @GetMapping("/by-name")
        public long byName(Principal user) {
            return limiter.tryAcquire("tokens", Client.of(user.getName()), 10).remaining();
        }

        @GetMapping("/elsewhere")
        public long onAnotherThread() {
            Client client = limiter.currentClient().orElseThrow();
            return CompletableFuture.supplyAsync(
                            () -> limiter.tryAcquire("tokens", client, 10).remaining())
                    .join();
        }

        @GetMapping("/stranger")
        public long forSomebodyElse() {
            return limiter.tryAcquire("tokens", Client.of("zoe"), 10).remaining();
        }

        @GetMapping("/export")
        @RateLimited(value = "export", key = "account", limit = "1/h")
        public void export() {}
    }

    @Test
    void colleaguesShareTheAccountsLimitAndAUserOfItsNameDoesNot() {
        assertThat(APP.statuses(3, "/api", basic("ann@acme", "right"))).containsExactly(200, 200, 429);
        assertThat(APP.statuses(2, "/api", basic("bob@acme", "right"))).containsExactly(200, 429);
        assertThat(APP.statuses(2, "/api", basic("acme", "right"))).containsOnly(200);
    }

    @Test
    void anAnnotationCountsByAccount() {
        assertThat(Stream.of("cat@globex", "dan@globex", "eve@hooli")
                        .map(user -> APP.get("/export", basic(user, "right")).status()))
                .containsExactly(200, 429, 200);
    }

    @Test
    void codeChargesTheAccountOfTheRequestsOwnClient() {
        assertThat(APP.get("/by-name", basic("fay@initech", "right")).body()).isEqualTo("90");
        assertThat(APP.get("/elsewhere", basic("gus@initech", "right")).body()).isEqualTo("80");
        assertThat(APP.get("/stranger", basic("gus@initech", "right")).body()).isEqualTo("90");
    }
}
