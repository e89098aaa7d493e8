package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Ways in which a request could get a charge back, or avoid one, that it should not. */
class LoopholesTest {

    @AutoClose
    private static final App APP = Setup.with(Routes.class, Accounts.class, Beans.class)
            .set("ratelimit.client.anonymous-plan=none", "ratelimit.plans.none=0")
            .rule("guess", "count=failures")
            .rule("signup", "count=successes")
            .rule("edge", "path=/own-filter", "key=ip", "limit=100/h")
            .rule("llm", "programmatic=true", "limit=100/min")
            .start();

    @Test
    void serviceMethodWithItsHandlersSignatureKeepsItsOwnEnding() {
        assertThat(APP.statuses(3, "/login")).containsExactly(200, 200, 429);
    }

    @Test
    void successThatTheCallerWillNotAcceptStaysCharged() {
        assertThat(APP.statuses(3, "/signup", "Accept", "text/x-none")).containsExactly(406, 406, 429);
    }

    @Test
    void callerWhomALaterFilterAuthenticatesIsKnownAtTheHandler() {
        assertThat(APP.get("/own-filter", "X-User", "ann").status()).isEqualTo(200);
        assertThat(APP.get("/own-filter").status()).isEqualTo(429);
    }

    @Test
    void lateRefundLeavesOutWhatHasRefilled() {
        RateLimiter limiter = APP.bean(RateLimiter.class);
        Decision reserved = limiter.tryAcquire("llm", Client.of("ann"), 100);
        Setup.advance(APP, 54);
        limiter.tryAcquire("llm", Client.of("ann"), 90).orThrow();

        reserved.settle(0);

        assertThat(Setup.left(APP, "llm", "ann")).isEqualTo(10);
    }

    @Test
    void staticFileCountsUnderEverySpellingThatServesIt(@TempDir Path root) throws IOException {
        Files.writeString(Files.createDirectory(root.resolve("downloads")).resolve("big.txt"), "big");
        try (App app = App.start(
                Beans.class,
                "spring.web.resources.static-locations=" + root.toUri(),
                "ratelimit.rules.files.path=/downloads/big.txt",
                "ratelimit.rules.files.key=ip",
                "ratelimit.rules.files.limit=2/h")) {
            assertThat(Stream.of("//downloads/big.txt", "/downloads/./big.txt", "/downloads//big.txt")
                            .map(path -> app.get(path).status()))
                    .containsExactly(200, 200, 429);
        }
    }

    @RestController
    static class Routes {
        private final Accounts accounts;

        Routes(Accounts accounts) {
            this.accounts = accounts;
        }

        @GetMapping("/login")
        String login() {
            try {
                return accounts.login();
            } catch (SecurityException wrongPassword) {
                return "try again";
            }
        }

        @GetMapping("/signup")
        @RateLimited(value = "signup", limit = "2/h")
        Map<String, Boolean> signup() {
            return Map.of("sent", true);
        }

        @GetMapping("/own-filter")
        @RateLimited
        String planned() {
            return "ok";
        }
    }

    static class Accounts {
        @RateLimited(value = "guess", limit = "2/h")
        String login() {
            throw new SecurityException();
        }

        @RateLimited(limit = "1000/h")
        Optional<Client> find(Object user) {
            return Optional.ofNullable((String) user).map(Client::of);
        }
    }

    @Configuration(proxyBeanMethods = false)
    static class Beans {
        @Bean
        Filter authentication() {
            return (request, response, chain) -> {
                request.setAttribute("user", ((HttpServletRequest) request).getHeader("X-User"));
                chain.doFilter(request, response);
            };
        }

        /** Calls a limited method, which itself needs the caller. */
        @Bean
        ClientResolver resolver(ObjectProvider<Accounts> accounts) {
            return request -> Optional.ofNullable(accounts.getIfAvailable())
                    .flatMap(known -> known.find(request.getAttribute("user")));
        }
    }
}
