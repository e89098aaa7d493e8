package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Echo;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.web.servlet.config.annotation.EnableWebMvc;

/** MockMvc lines up filters by itself, and a user's tests must see what their server does. */
@SpringBootTest(properties = {"ratelimit.rules.api.path=/**", "ratelimit.rules.api.limit=1/h"})
@AutoConfigureMockMvc
class OwnSignInMockMvcTest {

    @Configuration(proxyBeanMethods = false)
    @EnableWebMvc
    @Import({Echo.class, OwnSignInTest.SignIn.class})
    @ImportAutoConfiguration(RateLimitAutoConfiguration.class)
    static class Application {}

    @Test
    void usersAreApart(@Autowired MockMvcTester mvc) {
        assertThat(Stream.of("ann", "bob", "ann")
                        .map(user -> mvc.get()
                                .uri("/")
                                .header("X-User", user)
                                .exchange()
                                .getResponse()
                                .getStatus()))
                .containsExactly(200, 200, 429);
    }
}
