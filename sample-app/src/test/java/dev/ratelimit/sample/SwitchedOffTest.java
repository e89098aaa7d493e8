package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@SpringBootTest(properties = "ratelimit.enabled=false")
@AutoConfigureMockMvc
class SwitchedOffTest {

    @Test
    void nothingIsLimited(@Autowired MockMvcTester mvc) {
        for (int i = 0; i < 100; i++) {
            assertThat(mvc.get().uri("/api/search")).hasStatusOk().doesNotContainHeader("X-RateLimit-Limit");
        }
    }

    @Test
    void limiterIsStillThereAndAllowsEverything(@Autowired RateLimiter limiter) {
        assertThat(limiter.tryAcquire("export", Client.of("demo-free"), 1000).allowed())
                .isTrue();
    }
}
