package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.test.AutoConfigureRateLimit;
import dev.ratelimit.test.RateLimitTester;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;

@SpringBootTest
@AutoConfigureMockMvc
@AutoConfigureRateLimit
class BookLimitsTest {

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimitTester limits;

    @Test
    void thirdSearchInASecondHasToWait() {
        assertThat(get("/api/search", "demo-free")).hasStatusOk();
        assertThat(get("/api/search", "demo-free")).hasStatusOk();
        assertThat(get("/api/search", "demo-free")).hasStatus(429).hasHeader("Retry-After", "1");

        limits.advance(Duration.ofSeconds(1));

        assertThat(get("/api/search", "demo-free")).hasStatusOk();
    }

    @ParameterizedTest
    @CsvSource({"/api/books, demo-free, 60", "/api/books, demo-paid, 600", "/api/search, demo-paid, 10"})
    void keyGetsItsPlanAndThenARetryTimeThatWorks(String path, String key, int limit) {
        for (int i = 0; i < limit; i++) {
            assertThat(get(path, key)).hasStatusOk();
        }
        assertThat(get(path, key)).hasStatus(429).hasHeader("Retry-After", "1");

        limits.advance(Duration.ofSeconds(1));

        assertThat(get(path, key)).hasStatusOk();
    }

    @Test
    void inventedKeysShareTheBucketOfTheirAddress() {
        assertThat(get("/api/books", "invented-1")).hasHeader("X-RateLimit-Remaining", "59");
        assertThat(get("/api/books", "invented-2")).hasHeader("X-RateLimit-Remaining", "58");
        assertThat(get("/api/books", "demo-free")).hasHeader("X-RateLimit-Remaining", "59");
    }

    @Test
    void exportCostsOneTokenForEachBook() {
        assertThat(export(70)).hasStatusOk().hasHeader("X-RateLimit-Remaining", "30");
        assertThat(export(31)).hasStatus(429).hasHeader("Retry-After", "36");
        assertThat(export(30)).hasStatusOk();
    }

    @Test
    void exportLargerThanTheLimitIsToldThatWaitingWillNotHelp() {
        assertThat(export(101))
                .hasStatus(429)
                .doesNotContainHeader("Retry-After")
                .bodyText()
                .contains("Waiting will not help");
    }

    private MvcTestResult export(int books) {
        return get("/api/export?ids=1" + ",1".repeat(books - 1), "demo-paid");
    }

    private MvcTestResult get(String path, String key) {
        return mvc.get().uri(path).header("X-API-Key", key).exchange();
    }
}
