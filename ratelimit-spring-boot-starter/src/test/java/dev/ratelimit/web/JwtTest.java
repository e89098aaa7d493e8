package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.awaitLeft;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.context.annotation.Bean;
import org.springframework.security.oauth2.jose.jws.MacAlgorithm;
import org.springframework.security.oauth2.jwt.JwsHeader;
import org.springframework.security.oauth2.jwt.JwtClaimsSet;
import org.springframework.security.oauth2.jwt.JwtDecoder;
import org.springframework.security.oauth2.jwt.JwtEncoderParameters;
import org.springframework.security.oauth2.jwt.NimbusJwtDecoder;
import org.springframework.security.oauth2.jwt.NimbusJwtEncoder;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A resource server that verifies tokens with a local key. */
class JwtTest {

    private static final SecretKey KEY = new SecretKeySpec("k".repeat(32).getBytes(UTF_8), "HmacSHA256");

    @AutoClose
    private static final App APP = Setup.with(Beans.class)
            .set("ratelimit.client.plan-from=claim:plan", "ratelimit.client.members.free=demoted")
            .rule("plan", "path=/plan")
            .rule("tenant", "path=/tenant", "key=claim:tenant", "limit=1/h")
            .rule("resolved", "path=/resolved", "key=bean:initial", "limit=1/h")
            .rule("guesses", "path=/guarded", "key=ip", "limit=2/h", "count=failures")
            .startSecured();

    @RestController
    static class Beans {
        @Bean
        JwtDecoder decoder() {
            return NimbusJwtDecoder.withSecretKey(KEY).build();
        }

        @Bean
        KeyResolver initial() {
            return request -> Optional.of(request.getUserPrincipal().getName().substring(0, 1));
        }

        @GetMapping("/annotated")
        @RateLimited
        void annotated() {}
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plan", "/annotated"})
    void subjectIsTheCallerAndAClaimGivesThePlan(String path) {
        assertThat(APP.get(path, token("ann", "plan", "paid")).remaining()).isEqualTo(599);
        assertThat(APP.get(path, token("ann", "plan", "Paid")).remaining()).isEqualTo(598);
        assertThat(APP.get(path, token("bob", "other", "paid")).remaining()).isEqualTo(59);
    }

    @Test
    void mostGenerousOfSeveralWinsAndAMembershipBeatsThemAll() {
        assertThat(APP.get("/plan", token("c", "plan", List.of("free", "paid", "x")))
                        .remaining())
                .isEqualTo(599);
        assertThat(APP.get("/plan", token("d", "plan", List.of("paid", "free"))).remaining())
                .isEqualTo(599);
        assertThat(APP.get("/plan", token("demoted", "plan", "paid")).remaining())
                .isEqualTo(59);
    }

    @Test
    void claimThatNamesNoPlanMeansTheDefault() {
        for (Object claim : List.of("platinum", "", 7, true, List.of(), Map.of("name", "paid"))) {
            assertThat(APP.get("/plan", token("odd" + claim, "plan", claim)).remaining())
                    .isEqualTo(59);
        }
    }

    @Test
    void claimCanBeARulesKey() {
        assertThat(APP.get("/tenant", token("ann", "tenant", "acme")).status()).isEqualTo(200);
        assertThat(APP.get("/tenant", token("bob", "tenant", "acme")).status()).isEqualTo(429);
        assertThat(APP.get("/tenant", token("bob", "tenant", 42)).status()).isEqualTo(200);
    }

    @Test
    void keyResolverSeesTheAuthenticatedRequest() {
        assertThat(APP.get("/resolved", token("ann", "a", "b")).status()).isEqualTo(200);
        assertThat(APP.get("/resolved", token("amy", "a", "b")).status()).isEqualTo(429);
        assertThat(APP.get("/resolved", token("bob", "a", "b")).status()).isEqualTo(200);
    }

    @Test
    void onlyInvalidTokensCountAsFailures() {
        assertThat(APP.get("/guarded", token("ann", "a", "b")).status()).isEqualTo(200);
        awaitLeft(APP, "guesses", "127.0.0.1", 2);
        assertThat(APP.statuses(3, "/guarded", "Authorization", "Bearer junk")).containsExactly(401, 401, 429);
    }

    private static String[] token(String subject, String claim, Object value) {
        JwtEncoderParameters parameters = JwtEncoderParameters.from(
                JwsHeader.with(MacAlgorithm.HS256).build(),
                JwtClaimsSet.builder().subject(subject).claim(claim, value).build());
        return new String[] {
            "Authorization",
            "Bearer "
                    + NimbusJwtEncoder.withSecretKey(KEY)
                            .build()
                            .encode(parameters)
                            .getTokenValue()
        };
    }
}
