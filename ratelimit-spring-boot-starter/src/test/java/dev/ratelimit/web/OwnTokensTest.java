package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletRequest;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.security.authentication.UsernamePasswordAuthenticationToken;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.security.web.authentication.UsernamePasswordAuthenticationFilter;

/** A hand-written token filter in Spring Security's chain. The query stands for the token. */
@ExtendWith(OutputCaptureExtension.class)
class OwnTokensTest {

    @AutoClose
    private static final App APP = Setup.with(Tokens.class)
            .rule("org", "path=/org", "key=claim:org", "limit=1/h")
            .rule("team", "path=/team", "key=claim:org", "limit=1/h")
            .rule("user", "path=/user", "limit=1/h")
            .startSecured();

    record Account(Map<String, Object> getClaims) {}

    static class Tokens {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            Filter filter = (request, response, chain) -> {
                signIn((HttpServletRequest) request);
                chain.doFilter(request, response);
            };
            return http.addFilterBefore(filter, UsernamePasswordAuthenticationFilter.class)
                    .build();
        }

        private static void signIn(HttpServletRequest request) {
            Map<String, Object> claims = new HashMap<>(Map.of("jti", UUID.randomUUID()));
            request.getParameterMap().forEach((name, values) -> claims.put(name, values[0]));
            String in = String.valueOf(claims.getOrDefault("in", "details"));
            Object principal = switch (in) {
                case "principal" -> claims;
                case "getter" -> new Account(claims);
                case "nameless" -> new Object();
                default -> claims.get("sub");
            };
            UsernamePasswordAuthenticationToken user = UsernamePasswordAuthenticationToken.authenticated(
                    principal, in.equals("credentials") ? claims : null, List.of());
            user.setDetails(in.equals("details") || in.equals("unverified") ? claims : null);
            if (in.equals("unverified")) {
                user.setAuthenticated(false);
            }
            SecurityContextHolder.getContext().setAuthentication(user);
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @ParameterizedTest
    @ValueSource(strings = {"details", "principal", "credentials", "getter"})
    void organisationsAreApartAndColleaguesTogether(String in) {
        assertThat(statuses("/org?in=" + in, "sub=ann&org=a", "sub=bob&org=b", "sub=cy&org=a"))
                .containsExactly(200, 200, 429);
    }

    @Test
    void tokenThatNobodyVerifiedIsNotRead() {
        assertThat(statuses("/org?in=unverified", "sub=ann&org=a", "sub=bob&org=b"))
                .containsExactly(200, 429);
    }

    @Test
    void userWithoutTheClaimCountsAsThemselvesAndNotAsAnOrganisationOfThatName(CapturedOutput log) {
        assertThat(statuses("/team?", "sub=ann", "sub=bob", "sub=ann", "sub=cy&org=ann"))
                .containsExactly(200, 200, 429, 200);
        assertThat(log.getAll()).containsOnlyOnce("has no claim:org, which rule 'team' counts by");
    }

    @Test
    void sameHoldsForTheClientsKeyWithoutThatOrganisationsPlan() {
        try (App app = Setup.with(Tokens.class)
                .set("ratelimit.client.key=claim:org", "ratelimit.client.members.paid=acme")
                .rule("api", "path=/**")
                .startSecured()) {
            assertThat(app.get("/?sub=ann&org=acme").remaining()).isEqualTo(599);
            assertThat(app.get("/?sub=acme").remaining()).isEqualTo(59);
            assertThat(app.get("/?sub=bob").remaining()).isEqualTo(59);
        }
    }

    @Test
    void newTokenIsNoNewUser() {
        assertThat(statuses("/user?in=principal", "sub=ann", "sub=bob", "sub=ann"))
                .containsExactly(200, 200, 429);
        assertThat(APP.statuses(2, "/user?in=nameless")).containsExactly(200, 429);
    }

    private static List<Integer> statuses(String path, String... tokens) {
        return Stream.of(tokens)
                .map(token -> APP.get(path + "&" + token).status())
                .toList();
    }
}
