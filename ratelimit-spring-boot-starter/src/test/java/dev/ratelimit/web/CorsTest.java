package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.cors.CorsConfiguration;
import org.springframework.web.cors.UrlBasedCorsConfigurationSource;
import org.springframework.web.filter.CorsFilter;
import org.springframework.web.servlet.config.annotation.CorsRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** A browser can read a refusal exactly where it could have read the answer. */
class CorsTest {

    private static final String ALLOWED = "https://app.example";
    private static final String ALLOW_ORIGIN = "Access-Control-Allow-Origin";
    private static final String EXPOSE = "Access-Control-Expose-Headers";

    @AutoClose
    private static final App APP = Setup.with(Api.class)
            .rule("all", "path=/**", "exclude=/handler", "key=ip", "limit=1/h")
            .start();

    @RestController
    static class Api implements WebMvcConfigurer {
        @GetMapping("/annotated")
        @CrossOrigin(origins = ALLOWED, allowCredentials = "true", exposedHeaders = "X-Own")
        String annotated() {
            return "ok";
        }

        @GetMapping("/handler")
        @CrossOrigin(ALLOWED)
        @RateLimited("all")
        void handler() {}

        @Override
        public void addCorsMappings(CorsRegistry registry) {
            registry.addMapping("/mapped/**").allowedOrigins(ALLOWED);
        }

        @Bean
        ServletRegistrationBean<HttpServlet> legacy() {
            return new ServletRegistrationBean<>(
                    new HttpServlet() {
                        @Override
                        protected void doGet(HttpServletRequest request, HttpServletResponse response) {}
                    },
                    "/mapped/servlet");
        }

        @Bean
        CorsFilter plainBean() {
            return allowing("/bean/**");
        }

        @Bean
        FilterRegistrationBean<CorsFilter> registered() {
            FilterRegistrationBean<CorsFilter> registration = new FilterRegistrationBean<>(allowing("/**"));
            registration.addUrlPatterns("/registered/*", "/exact", "*.csv");
            return registration;
        }

        @Bean
        FilterRegistrationBean<CorsFilter> disabled() {
            FilterRegistrationBean<CorsFilter> registration = new FilterRegistrationBean<>(allowing("/**"));
            registration.setEnabled(false);
            return registration;
        }

        @Bean
        FilterRegistrationBean<CorsFilter> forAnotherServlet() {
            FilterRegistrationBean<CorsFilter> registration = new FilterRegistrationBean<>(allowing("/**"));
            registration.addServletNames("another");
            return registration;
        }

        private static CorsFilter allowing(String pattern) {
            CorsConfiguration configuration = new CorsConfiguration();
            configuration.addAllowedOrigin(ALLOWED);
            UrlBasedCorsConfigurationSource source = new UrlBasedCorsConfigurationSource();
            source.registerCorsConfiguration(pattern, configuration);
            return new CorsFilter(source);
        }
    }

    @BeforeEach
    void refill() {
        APP.bean(RateLimiter.class).resetAll();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/annotated",
                "/handler",
                "/mapped/x",
                "/bean/x",
                "/registered",
                "/registered/x",
                "/exact",
                "/a/b.csv"
            })
    void allowedOriginCanReadPassAndRefusal(String path) {
        for (int status : List.of(200, 429)) {
            Reply reply = APP.get(path, "Origin", ALLOWED);

            assertThat(reply.status()).isEqualTo(status);
            assertThat(reply.header(ALLOW_ORIGIN)).isEqualTo(ALLOWED);
            assertThat(reply.header("Vary")).contains("Origin");
            assertThat(reply.header(EXPOSE))
                    .containsOnlyOnce("Retry-After")
                    .contains("X-RateLimit-Limit", "X-RateLimit-Remaining", "X-RateLimit-Reset");
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"/annotated", "/mapped/x", "/bean/x", "/registered/x"})
    void otherOriginGetsTheRefusalWithoutPermission(String path) {
        APP.get(path);
        Reply reply = APP.get(path, "Origin", "https://other.example");

        assertThat(reply.status()).isEqualTo(429);
        assertThat(reply.json().get("status").asInt()).isEqualTo(429);
        assertThat(reply.header(ALLOW_ORIGIN)).isNull();
        assertThat(reply.header(EXPOSE)).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/plain", "/registered-not", "/exact/not", "/mapped/servlet"})
    void refusalAllowsNoOriginWhereAPassAllowsNone(String path) {
        for (int status : List.of(200, 429)) {
            Reply reply = APP.get(path, "Origin", ALLOWED);

            assertThat(reply.status()).isEqualTo(status);
            assertThat(reply.header(ALLOW_ORIGIN)).isNull();
        }
    }

    @Test
    void applicationsCredentialsAndExposedHeadersAreKept() {
        APP.get("/annotated");
        Reply reply = APP.get("/annotated", "Origin", ALLOWED);

        assertThat(reply.header("Access-Control-Allow-Credentials")).isEqualTo("true");
        assertThat(reply.header(EXPOSE)).contains("X-Own", "Retry-After");
    }
}
