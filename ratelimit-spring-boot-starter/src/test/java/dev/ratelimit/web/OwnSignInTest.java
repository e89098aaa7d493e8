package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import jakarta.servlet.Filter;
import jakarta.servlet.FilterChain;
import jakarta.servlet.ServletException;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletResponse;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.security.Principal;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;

/** No Spring Security: a filter of the application's signs users in, and nobody has ordered it. */
@ExtendWith(OutputCaptureExtension.class)
class OwnSignInTest {

    private static final String USER = "X-User";

    @AutoClose
    private static final App APP = Setup.with(SignIn.class)
            .set("ratelimit.client.members.paid=gold")
            .rule("principal", "path=/principal", "key=principal", "limit=1/h")
            .rule("client", "path=/client", "limit=1/h")
            .rule("claim", "path=/claim", "key=claim:org", "limit=1/h")
            .rule("forwarded", "path=/old", "key=principal", "limit=1/h")
            .rule("plan", "path=/plan")
            .rule("address", "path=/address", "key=ip", "limit=2/h")
            .rule("guesses", "path=/guesses", "count=failures", "limit=1/h")
            .rule("unseen", "path=/unseen", "limit=1/h")
            .start();

    record User(String getName, Map<String, Object> claims) implements Principal {}

    static class SignIn implements Filter {
        @Override
        public void doFilter(ServletRequest request, ServletResponse response, FilterChain chain)
                throws IOException, ServletException {
            String name = ((HttpServletRequest) request).getHeader(USER);
            HttpServletRequest signedIn = new HttpServletRequestWrapper((HttpServletRequest) request) {
                @Override
                public Principal getUserPrincipal() {
                    return name == null ? null : new User(name, Map.of("org", "org of " + name));
                }
            };
            if ("wrong".equals(name)) {
                ((HttpServletResponse) response).setStatus(401);
            } else if (signedIn.getRequestURI().equals("/old")) {
                request.getRequestDispatcher("/new").forward(signedIn, response);
            } else {
                chain.doFilter(signedIn, response);
            }
        }
    }

    static class Registered {
        @Bean
        FilterRegistrationBean<SignIn> signIn() {
            return new FilterRegistrationBean<>(new SignIn());
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/principal", "/client", "/claim", "/old"})
    void eachUserHasABucketApartFromTheirAddress(String path) {
        assertThat(APP.statuses(2, path)).containsExactly(200, 429);
        assertThat(APP.statuses(2, path, USER, "ann")).containsExactly(200, 429);
        assertThat(APP.statuses(2, path, USER, "bob")).containsExactly(200, 429);
    }

    @Test
    void registrationWithNoOrderWorksToo() {
        try (App app = Setup.with(Registered.class)
                .rule("api", "path=/**", "limit=1/h")
                .start()) {
            assertThat(app.statuses(2, "/", USER, "ann")).containsExactly(200, 429);
            assertThat(app.get("/", USER, "bob").status()).isEqualTo(200);
        }
    }

    @Test
    void userGetsTheirPlan() {
        assertThat(APP.get("/plan", USER, "gold").remaining()).isEqualTo(599);
    }

    @Test
    void rulesThatNeedNoUserCountWhatTheFilterRejects() {
        assertThat(APP.statuses(3, "/address", USER, "wrong")).containsExactly(401, 401, 429);
        assertThat(APP.statuses(2, "/guesses", USER, "wrong")).containsExactly(401, 429);
    }

    @Test
    void ruleThatMissedARejectedRequestIsNamed(CapturedOutput log) {
        APP.get("/unseen", USER, "wrong");

        await().untilAsserted(() ->
                assertThat(log.getAll()).containsOnlyOnce("Rule 'unseen' needs the authenticated caller"));
    }
}
