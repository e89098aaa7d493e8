package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.times;
import static org.mockito.Mockito.verify;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.context.annotation.Import;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest(controllers = BookController.class, properties = "ratelimit.store=memory")
@ImportAutoConfiguration(RateLimitAutoConfiguration.class)
@Import(TestClock.class)
class BookSliceTest {

    @MockitoBean
    Carrier carrier;

    @Autowired
    MockMvcTester mvc;

    @BeforeEach
    void refill(@Autowired RateLimiter limiter) {
        limiter.resetAll();
    }

    @Test
    void pathRuleApplies() {
        for (int i = 0; i < 60; i++) {
            assertThat(mvc.get().uri("/api/books")).hasStatusOk();
        }
        assertThat(mvc.get().uri("/api/books")).hasStatus(429);
    }

    @Test
    void annotationAppliesOnTheTestsClock(@Autowired TestClock clock) {
        assertThat(mvc.get().uri("/api/search")).hasStatusOk();
        assertThat(mvc.get().uri("/api/search")).hasStatusOk();
        assertThat(mvc.get().uri("/api/search")).hasStatus(429);

        clock.advance(Duration.ofSeconds(1));

        assertThat(mvc.get().uri("/api/search")).hasStatusOk();
    }

    @Test
    void testCanSpendTokensWithoutSendingRequests(@Autowired RateLimiter limiter) {
        limiter.tryAcquire("api", Client.of("demo-paid"), 600).orThrow();

        assertThat(mvc.get().uri("/api/books").header("X-API-Key", "demo-paid")).hasStatus(429);
    }

    @Test
    void mockOfAnAnnotatedBeanIsNotLimited() {
        for (int i = 0; i < 20; i++) {
            assertThat(mvc.get().uri("/api/shipping")).hasStatusOk();
        }
        verify(carrier, times(20)).quote(1);
    }
}
