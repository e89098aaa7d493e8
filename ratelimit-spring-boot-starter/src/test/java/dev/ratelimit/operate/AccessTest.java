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
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.security.autoconfigure.actuate.web.servlet.EndpointRequest;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;
import org.springframework.http.HttpHeaders;
import org.springframework.http.MediaType;
import org.springframework.security.access.hierarchicalroles.RoleHierarchy;
import org.springframework.security.access.hierarchicalroles.RoleHierarchyImpl;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.config.annotation.web.configurers.AbstractHttpConfigurer;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.client.RestClient;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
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

    /** The usual chain of an application: whoever has signed in may call anything. */
    @Configuration(proxyBeanMethods = false)
    static class AnyUser {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) {
            return http.authorizeHttpRequests(requests -> requests.anyRequest().authenticated())
                    .httpBasic(Customizer.withDefaults())
                    .csrf(AbstractHttpConfigurer::disable)
                    .build();
        }

        /** Each user's name is their one authority. */
        @Bean
        UserDetailsService users() {
            return name -> User.withUsername(name)
                    .password("{noop}pw")
                    .authorities(name)
                    .build();
        }

        @Bean
        static RoleHierarchy hierarchy() {
            return RoleHierarchyImpl.fromHierarchy("ROLE_ADMIN > ROLE_OPERATOR");
        }
    }

    @Test
    void userWhoIsNoOperatorCanReadAndChangesNothing() {
        try (App app = App.startSecured(List.of(AnyUser.class), Instance.open("ratelimit.rules.api.path=/api/**"))) {
            String[] user = as("ROLE_USER");

            assertThat(List.of(
                            app.postJson(OVERVIEW, "{\"mode\":\"off\"}", user),
                            app.postJson(RULES + "api", "{\"limit\":\"0\"}", user),
                            app.postJson(PLANS + "free", "{\"limit\":\"0\"}", user),
                            app.postJson(CLIENTS, "{\"client\":\"ann\",\"plan\":\"paid\"}", user),
                            app.send("DELETE", OVERVIEW, "", user),
                            app.send("DELETE", CLIENTS + "?client=ann", "", user)))
                    .allSatisfy(reply -> {
                        assertThat(reply.status()).isEqualTo(403);
                        assertThat(reply.body()).contains("the role OPERATOR", "ratelimit.operator-role");
                    });
            assertThat(ok(app.get(OVERVIEW, user)).get("history")).isEmpty();
            ok(app.postJson(OVERVIEW, "{\"scale\":2}", as("ROLE_OPERATOR")));
            ok(app.postJson(OVERVIEW, "{\"scale\":3}", as("ROLE_ADMIN")));
        }
    }

    @ParameterizedTest
    @CsvSource({"SCOPE_ops, 200, 403", "none, 200, 200"})
    void roleCanBeAnAuthorityOrLeftToTheApplication(String role, int withScope, int asOperator) {
        try (App app = App.startSecured(List.of(AnyUser.class), Instance.open("ratelimit.operator-role=" + role))) {
            assertThat(Stream.of("SCOPE_ops", "ROLE_OPERATOR")
                            .map(user -> app.postJson(OVERVIEW, "{\"scale\":2}", as(user))
                                    .status()))
                    .containsExactly(withScope, asOperator);
        }
    }

    @Test
    void managementPortNeedsNoRole() {
        try (App app = App.startSecured(
                List.of(AnyUser.class),
                Instance.open("management.server.port=0", "management.server.address=127.0.0.1"))) {
            String port = app.bean(Environment.class).getProperty("local.management.port");

            assertThat(RestClient.create()
                            .post()
                            .uri("http://127.0.0.1:" + port + OVERVIEW)
                            .header("Authorization", as("ROLE_USER")[1])
                            .contentType(MediaType.APPLICATION_JSON)
                            .body("{\"mode\":\"off\"}")
                            .retrieve()
                            .body(String.class))
                    .contains("\"mode\":\"off\"");
        }
    }

    @Test
    void writeFromAnotherOriginIsRefusedWithoutTheDashboardToo() {
        try (App app = App.start(List.of(), Instance.open("server.forward-headers-strategy=framework"))) {
            assertThat(Stream.of("http://other.test", "http://127.0.0.1:1", "null", "http://127.0.0.1:" + app.port())
                            .map(origin -> app.postJson(
                                            OVERVIEW,
                                            "{\"scale\":2}",
                                            "Origin",
                                            origin,
                                            "X-Forwarded-Host",
                                            "other.test")
                                    .status()))
                    .containsExactly(403, 403, 403, 200);
        }
    }

    private static String[] as(String user) {
        return new String[] {"Authorization", "Basic " + HttpHeaders.encodeBasicAuth(user, "pw", null)};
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
