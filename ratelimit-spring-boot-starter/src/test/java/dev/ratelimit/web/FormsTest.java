package dev.ratelimit.web;

import static dev.ratelimit.web.Setup.form;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletRequest;
import jakarta.servlet.ServletRequestWrapper;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletRequestWrapper;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.http.MediaType;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetailsService;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** A rule that reads a form's parameter takes nothing from the application. */
class FormsTest {
    private static final String BODY = "z=%7e+1&user=ann";

    @RestController
    static class Hooks {
        @PostMapping("/hook")
        byte[] hook(HttpServletRequest request) throws IOException {
            return request.getInputStream().readAllBytes();
        }

        @PostMapping("/user")
        String user(@RequestParam String user, HttpServletRequest request) {
            return user + " " + request.getParameter("user");
        }

        @PostMapping({"/wrappers", "/ruled/wrappers"})
        boolean wrapped(ServletRequest request) {
            return request instanceof ServletRequestWrapper;
        }
    }

    @RestController
    static class Annotated {
        @PostMapping("/annotated")
        @RateLimited(limit = "1/h", key = "param:user")
        public byte[] hook(HttpServletRequest request) throws IOException {
            return request.getInputStream().readAllBytes();
        }
    }

    static class Shouting {
        @Bean
        FilterRegistrationBean<Filter> shouting() {
            FilterRegistrationBean<Filter> registration =
                    new FilterRegistrationBean<>((request, response, chain) -> chain.doFilter(
                            new HttpServletRequestWrapper((HttpServletRequest) request) {
                                @Override
                                public String getParameter(String name) {
                                    return super.getParameter(name) + "!";
                                }
                            },
                            response));
            registration.setOrder(-200);
            return registration;
        }
    }

    static class Login {
        @Bean
        SecurityFilterChain chain(HttpSecurity http) throws Exception {
            return http.csrf(csrf -> csrf.disable())
                    .formLogin(Customizer.withDefaults())
                    .build();
        }

        /** Reads a further field through Spring's request proxy, as a check of a tenant or a captcha does. */
        @Bean
        UserDetailsService users(HttpServletRequest request) {
            return name -> User.withUsername(name)
                    .password("{noop}" + request.getParameter("hint"))
                    .build();
        }
    }

    @Test
    void pathRuleLeavesTheBytesAndWrapsOnlyTheFormsThatMeetIt() {
        try (App app = Setup.with(Hooks.class)
                .rule("hook", "path=/hook,/user,/ruled/**", "key=param:user", "limit=2/h")
                .start()) {
            assertThat(form(app, "/hook", BODY).body()).isEqualTo(BODY);
            assertThat(form(app, "/user", BODY).body()).isEqualTo("ann ann");
            assertThat(form(app, "/hook", BODY).status()).isEqualTo(429);
            assertThat(form(app, "/ruled/wrappers", "user=bob").body()).isEqualTo("true");
            assertThat(form(app, "/wrappers", BODY).body()).isEqualTo("false");
            assertThat(app.postJson("/ruled/wrappers", "{}").body()).isEqualTo("false");
        }
    }

    @Test
    void mockMvcFormIsNotDoubled() {
        new WebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withPropertyValues(
                        "ratelimit.rules.user.path=/user",
                        "ratelimit.rules.user.key=param:user",
                        "ratelimit.rules.user.limit=9/h")
                .run(context -> {
                    Filter filter = context.getBean("ratelimitFilterRegistration", FilterRegistrationBean.class)
                            .getFilter();
                    MockMvcTester mvc = MockMvcTester.of(
                            List.of(new Hooks()),
                            builder -> builder.addFilters(filter).build());
                    assertThat(mvc.post()
                                    .uri("/user")
                                    .contentType(MediaType.APPLICATION_FORM_URLENCODED)
                                    .content(BODY))
                            .containsHeader("X-RateLimit-Remaining")
                            .hasBodyTextEqualTo("ann ann");
                });
    }

    @Test
    void clientKeyLeavesTheBytes() {
        try (App app = Setup.with(Hooks.class)
                .set("ratelimit.client.key=param:user", "ratelimit.client.unlisted=client")
                .rule("hook", "path=/hook", "limit=1/h")
                .start()) {
            assertThat(form(app, "/hook", BODY).body()).isEqualTo(BODY);
            assertThat(form(app, "/hook", BODY).status()).isEqualTo(429);
            assertThat(form(app, "/hook", "user=bob").status()).isEqualTo(200);
        }
    }

    @Test
    void annotationLeavesTheBytesAndAnEarlierWrapperKeepsItsSay() {
        try (App app = Setup.with(Hooks.class, Annotated.class, Shouting.class)
                .rule("user", "path=/user", "key=param:user")
                .start()) {
            assertThat(form(app, "/annotated", BODY).body()).isEqualTo(BODY);
            assertThat(form(app, "/annotated", BODY).status()).isEqualTo(429);
            assertThat(form(app, "/user", BODY).body()).isEqualTo("ann ann!");
        }
    }

    @Test
    void formLoginWorksAndStaysLimited() {
        try (App app = Setup.with(Login.class)
                .rule("login", "path=/login", "key=param:username", "limit=2/h")
                .startSecured()) {
            assertThat(form(app, "/login", "username=ann&password=a&hint=a").header("Location"))
                    .doesNotContain("error");
            assertThat(form(app, "/login", "username=ann&password=b&hint=a").header("Location"))
                    .contains("error");
            assertThat(form(app, "/login", "username=ann&password=a&hint=a").status())
                    .isEqualTo(429);
            assertThat(form(app, "/login", "username=ann&password=a&hint=a&x=%zz")
                            .status())
                    .isEqualTo(400);
            assertThat(form(app, "/login", "username=ann&password=a&hint=a" + "&x".repeat(10_000))
                            .status())
                    .isEqualTo(400);
        }
    }
}
