package dev.ratelimit.compatibility;

import static dev.ratelimit.compatibility.Instance.as;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.compatibility.Instance.Reply;
import dev.ratelimit.web.ClientResolver;
import dev.ratelimit.web.KeyResolver;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.provisioning.InMemoryUserDetailsManager;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.cors.UrlBasedCorsConfigurationSource;
import org.springframework.web.servlet.function.RouterFunction;
import org.springframework.web.servlet.function.RouterFunctions;
import org.springframework.web.servlet.function.ServerResponse;

/** The behaviour that both stacks share, on Servlet, and beside a WebFlux instance. */
class ServletBehaviourTest extends HttpBehaviour {

    @Override
    Instance start() {
        return new Instance(WebApplicationType.SERVLET, List.of(Api.class, OnServlet.class), properties);
    }

    static class OnServlet {

        @Bean
        SecurityFilterChain security(HttpSecurity http) {
            UrlBasedCorsConfigurationSource cors = new UrlBasedCorsConfigurationSource();
            cors.registerCorsConfiguration("/cors/security", Api.cors());
            return http.authorizeHttpRequests(paths -> paths.requestMatchers("/private/**", "/actuator/ratelimit*/**")
                            .authenticated()
                            .anyRequest()
                            .permitAll())
                    .httpBasic(Customizer.withDefaults())
                    .formLogin(Customizer.withDefaults())
                    .cors(own -> own.configurationSource(cors))
                    .csrf(csrf -> csrf.requireCsrfProtectionMatcher(
                            request -> request.getRequestURI().equals(Api.WITH_CSRF)))
                    .build();
        }

        @Bean
        InMemoryUserDetailsManager users() {
            return new InMemoryUserDetailsManager(Api.users());
        }

        @Bean
        KeyResolver tenant() {
            return request -> {
                if ("broken".equals(request.getHeader("X-Tenant"))) {
                    throw new IllegalStateException();
                }
                return Optional.ofNullable(request.getHeader("X-Tenant"));
            };
        }

        @Bean
        RouterFunction<ServerResponse> form() {
            return RouterFunctions.route()
                    .POST("/form", request -> ServerResponse.badRequest().body(request.body(String.class)))
                    .build();
        }
    }

    /** With Tomcat on the class path, this WebFlux application runs on it and not on Netty. */
    @Test
    void servletAndWebFluxInstancesEnforceOneLimitWithIdenticalReplies() {
        try (Instance reactive = OnWebFlux.start(properties)) {
            assertThat(Stream.of(app, reactive, app)
                            .map(each -> each.get("/private/page", as("bob")).status()))
                    .containsExactly(200, 200, 429);
            assertThat(Stream.of(reactive, app).map(each -> each.get("/mono").status()))
                    .containsExactly(200, 429);
            assertThat(Stream.of(app, reactive)
                            .map(each -> each.get("/books/07").status()))
                    .containsExactly(200, 429);
            assertThat(Stream.of(app, reactive, app)
                            .map(each -> each.get("/month/page").status()))
                    .containsExactly(200, 200, 429);

            for (String path : List.of("/mono", "/books/7", "/month/page")) {
                assertThat(told(reactive.get(path)))
                        .isEqualTo(told(app.get(path)))
                        .contains("429");
            }
        }
    }

    @Test
    void resolverOfTheOtherStackStopsStartUp() {
        new ReactiveWebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withBean(ClientResolver.class, () -> request -> Optional.empty())
                .run(context -> assertThat(context).getFailure().hasMessageContaining("ReactiveClientResolver"));
    }

    /** All but the seconds that are counted down. */
    private static List<String> told(Reply reply) {
        Stream<String> headers = Stream.of(
                        "Content-Type", "Cache-Control", "X-RateLimit-Limit", REMAINING, "RateLimit-Policy")
                .map(reply::header);
        Stream<String> times = Stream.of("Retry-After", "X-RateLimit-Reset", "RateLimit")
                .map(name -> reply.header(name).replaceAll("\\d+$", "N"));
        return Stream.of(Stream.of(Integer.toString(reply.status()), reply.body()), headers, times)
                .flatMap(part -> part)
                .toList();
    }
}
