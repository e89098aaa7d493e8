package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.times;
import static org.mockito.Mockito.verify;

import dev.ratelimit.Client;
import dev.ratelimit.test.AutoConfigureRateLimit;
import dev.ratelimit.test.RateLimitTester;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest(BookController.class)
@AutoConfigureRateLimit
class BookSliceTest {

    @MockitoBean
    Carrier carrier;

    @Autowired
    MockMvcTester mvc;

    @Test
    void pathRuleApplies() {
        for (int i = 0; i < 60; i++) {
            assertThat(mvc.get().uri("/api/books")).hasStatusOk();
        }
        assertThat(mvc.get().uri("/api/books")).hasStatus(429);
    }

    @Test
    void annotationAppliesOnTheTestsClock(@Autowired RateLimitTester limits) {
        assertThat(mvc.get().uri("/api/search")).hasStatusOk();
        assertThat(mvc.get().uri("/api/search")).hasStatusOk();
        assertThat(mvc.get().uri("/api/search")).hasStatus(429);

        limits.advance(Duration.ofSeconds(1));

        assertThat(mvc.get().uri("/api/search")).hasStatusOk();
    }

    @Test
    void testCanSpendTokensWithoutSendingRequests(@Autowired RateLimitTester limits) {
        limits.exhaust("api", Client.of("demo-paid"));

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
