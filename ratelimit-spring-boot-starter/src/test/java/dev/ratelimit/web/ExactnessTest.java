package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.app.Reply;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Test;
import org.springframework.boot.webmvc.error.ErrorController;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;

/** Calls that overlap, and handlers that run at odd times, are counted as exactly as any. */
class ExactnessTest {

    private static final AtomicInteger CHECKS = new AtomicInteger();

    static class SlowLogin {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.httpBasic(Customizer.withDefaults())
                    .authorizeHttpRequests(it -> it.requestMatchers("/error")
                            .permitAll()
                            .anyRequest()
                            .authenticated())
                    .build();
        }

        @Bean
        UserDetailsService users() {
            return name -> {
                CHECKS.incrementAndGet();
                LockSupport.parkNanos(Duration.ofMillis(30).toNanos());
                return User.withUsername(name)
                        .password("{noop}secret")
                        .roles("paid")
                        .build();
            };
        }
    }

    @RestController
    static class Pages implements ErrorController {
        @GetMapping("/broken")
        void broken(HttpServletResponse response) throws IOException {
            response.sendError(410);
        }

        @RequestMapping("/error")
        @RateLimited(limit = "1 concurrent, 3/h", key = "ip")
        public String error() {
            return "sorry";
        }
    }

    @RestController
    static class Later {
        @GetMapping("/later")
        void plain(HttpServletRequest request, HttpServletResponse unused) {
            AsyncContext context = request.startAsync();
            context.start(context::complete);
        }

        @GetMapping("/annotated")
        @RateLimited(limit = "5/h")
        public void annotated(HttpServletRequest request, HttpServletResponse response) {
            plain(request, response);
        }

        @GetMapping("/moved")
        void moved(HttpServletResponse response) throws IOException {
            response.sendRedirect("/later");
        }
    }

    @RestController
    static class LaterByArgument {
        @GetMapping("/costly")
        @RateLimited(limit = "5/h", cost = "#p0.method.length()")
        public void costly(HttpServletRequest request, HttpServletResponse response) {
            new Later().plain(request, response);
        }
    }

    @Test
    void ruleWithPlansHoldsParallelGuessesToItsOwnLimitAndParallelCustomersToTheirs() {
        try (App app = Setup.with(SlowLogin.class)
                .set("ratelimit.client.plan-from=authority:ROLE_")
                .rule("api", "path=/api", "key=ip", "limit=3/h", "plans.paid=100/h")
                .startSecured()) {
            app.get("/warm", Setup.basic("ann", "secret"));
            assertThat(Parallel.run(
                            12,
                            12,
                            i -> app.get("/api", Setup.basic("ann", "secret")).status()))
                    .containsOnly(200);

            CHECKS.set(0);
            List<Integer> guesses = Parallel.run(
                    12, 12, i -> app.get("/api", Setup.basic("ann", "guess")).status());

            assertThat(guesses).filteredOn(status -> status == 429).hasSize(9);
            assertThat(CHECKS).hasValue(3);
        }
    }

    @Test
    void errorPageIsChargedAndGivesItsPermitBack() {
        try (App app = Setup.with(Pages.class).start()) {
            assertThat(app.statuses(4, "/broken")).containsExactly(410, 410, 410, 429);
        }
    }

    @Test
    void plainStartAsyncGetsHeaders() {
        try (App app = Setup.with(Later.class)
                .set("ratelimit.response.headers=x-ratelimit,ietf-draft-12")
                .rule("later", "path=/later,/moved", "limit=9/h")
                .start()) {
            assertThat(List.of(app.get("/later"), app.get("/annotated")))
                    .extracting(Reply::remaining)
                    .containsExactly(8L, 4L);
            assertThat(app.get("/moved").header("RateLimit")).isNullOrEmpty();
        }
        try (App app = Setup.with(LaterByArgument.class).start()) {
            assertThat(app.get("/costly").remaining()).isEqualTo(2);
        }
    }
}
