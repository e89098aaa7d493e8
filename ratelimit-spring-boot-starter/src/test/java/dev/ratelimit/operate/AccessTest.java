package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Reply;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpHeaders;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.web.SecurityFilterChain;

@ExtendWith(OutputCaptureExtension.class)
class AccessTest {

    private static final String[] OLGA = {"Authorization", "Basic " + HttpHeaders.encodeBasicAuth("olga", "pw", null)};

    @Configuration(proxyBeanMethods = false)
    static class Secured {
        @Bean
        SecurityFilterChain operators(HttpSecurity http) {
            return http.securityMatcher(EndpointRequest.to("ratelimit", "ratelimitclients"))
                    .authorizeHttpRequests(requests -> requests.anyRequest().hasRole("OPERATOR"))
                    .httpBasic(Customizer.withDefaults())
                    .csrf(AbstractHttpConfigurer::disable)
                    .build();
        }
    }

    @Test
    void endpointsAreHiddenUntilExposed() {
        try (App app = App.start(List.of())) {
            assertThat(app.get(OVERVIEW).status()).isEqualTo(404);
            assertThat(app.get(CLIENTS).status()).isEqualTo(404);
        }
    }

    @Test
    void exposedEndpointsAreReadOnlyUntilAccessIsGranted() {
        try (App app = App.start(
                List.of(), "management.endpoints.web.exposure.include=*", "ratelimit.rules.api.path=/api/**")) {
            Instance one = new Instance(app);

            assertThat(List.of(app.get(OVERVIEW), app.get(RULES + "api"), app.get(CLIENTS + "?client=a")))
                    .extracting(Reply::status)
                    .containsOnly(200);
            assertThat(List.of(
                            one.post(RULES + "api", "{'limit':'0'}"),
                            one.delete(RULES + "api"),
                            one.post(PLANS + "free", "{'limit':'0'}"),
                            one.post(CLIENTS, "{'client':'a','banFor':'1h'}"),
                            one.delete(CLIENTS + "?client=a")))
                    .extracting(Reply::status)
                    .containsOnly(405);
        }
    }

    @Test
    void everyChangeIsLoggedWithOldValueNewValueAndPrincipal(CapturedOutput log) {
        try (App app = App.startSecured(
                List.of(Echo.class, Secured.class),
                Instance.open(
                        "spring.security.user.name=olga",
                        "spring.security.user.password=pw",
                        "spring.security.user.roles=OPERATOR",
                        "ratelimit.rules.api.path=/api/**",
                        "ratelimit.rules.api.limit=9/h"))) {
            assertThat(app.postJson(RULES + "api", "{\"limit\":\"0\"}").status())
                    .isEqualTo(401);

            ok(app.postJson(RULES + "api", "{\"limit\":\"1/h\"}", OLGA));
            ok(app.postJson(RULES + "api", "{\"limit\":\"2/h\"}", OLGA));
            ok(app.send("DELETE", RULES + "api", "", OLGA));
            ok(app.postJson(PLANS + "free", "{\"limit\":\"3/h\"}", OLGA));
            String handle = ok(app.postJson(CLIENTS, "{\"client\":\"ann\",\"plan\":\"paid\"}", OLGA))
                    .get("handle")
                    .asString();
            ok(app.postJson(CLIENTS, "{\"client\":\"ann\",\"banFor\":\"1h\"}", OLGA));
            ok(app.send("DELETE", CLIENTS + "?client=ann&rule=api", "", OLGA));

            assertThat(log.getAll())
                    .containsSubsequence(
                            "Live change to rule:api by olga: none -> {limit=1/h} (configured: {limit=9/h})",
                            "Live change to rule:api by olga: {limit=1/h} -> {limit=2/h}",
                            "Live change to rule:api by olga: {limit=2/h} -> none",
                            "Live change to plan:free by olga: none -> {limit=3/h} (configured: {limit=60/min})",
                            "Live change to assignment:" + handle + " by olga: none -> {plan=paid}",
                            "Live change to ban:" + handle + " by olga: none -> {until=2",
                            "Live reset of " + handle + " by olga, under api");
        }
    }
}
