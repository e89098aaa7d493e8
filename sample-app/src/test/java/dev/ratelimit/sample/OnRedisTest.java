package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.http.MediaType;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;

@SpringBootTest(properties = "ratelimit.redis.timeout=5s")
@AutoConfigureMockMvc
@DirtiesContext
@Tag("servers")
class OnRedisTest {

    private static final RedisProcess REDIS = RedisProcess.start();

    @Autowired
    MockMvcTester mvc;

    @DynamicPropertySource
    static void redis(DynamicPropertyRegistry properties) {
        properties.add("ratelimit.redis.url", REDIS::url);
    }

    @Test
    void whenRedisGoesDownLoginClosesAndBooksStayOpen(@Autowired RateLimiter limiter) {
        assertThat(logIn()).hasStatus(204);
        assertThat(REDIS.command("KEYS", "rl:bookshop:*")).asString().contains(":loginaddress:");

        REDIS.kill();

        assertThat(logIn()).hasStatus(503).containsHeader("Retry-After");
        // The address rule answered that request before the account rule was reached.
        assertThat(limiter.tryAcquire("login-account", Client.of("demo")).outcome())
                .isEqualTo(Decision.Outcome.UNAVAILABLE);
        assertThat(mvc.get().uri("/api/books")).hasStatusOk();
    }

    private MvcTestResult logIn() {
        return mvc.post()
                .uri("/login")
                .contentType(MediaType.APPLICATION_JSON)
                .content("{\"username\":\"demo\",\"password\":\"demo-password\"}")
                .exchange();
    }
}
