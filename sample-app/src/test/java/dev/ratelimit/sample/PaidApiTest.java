package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import com.jayway.jsonpath.JsonPath;
import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.test.AutoConfigureRateLimit;
import java.io.UnsupportedEncodingException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;
import org.springframework.transaction.annotation.Transactional;

@SpringBootTest
@AutoConfigureMockMvc
@AutoConfigureRateLimit
@Transactional
@ExtendWith(OutputCaptureExtension.class)
class PaidApiTest {

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimiter limiter;

    private String key;

    @BeforeEach
    void signUp() throws UnsupportedEncodingException {
        key = JsonPath.read(mvc.post().uri("/account").exchange().getResponse().getContentAsString(), "$.apiKey");
    }

    @Test
    void customerIsWarnedRunsOutUpgradesAndCarriesOn(CapturedOutput log) {
        for (int i = 0; i < 10; i++) {
            assertThat(get("/api/books")).hasStatusOk();
        }
        assertThat(get("/api/books")).hasStatus(429);
        assertThat(log.getAll())
                .containsOnlyOnce("has reached 80% of 10/month")
                .containsOnlyOnce("has reached 100% of 10/month")
                .doesNotContain(key);

        assertThat(mvc.post().uri("/account/upgrade").header("X-API-Key", key)).hasStatus(204);

        assertThat(get("/api/books")).hasStatusOk();
        assertThat(get("/api/usage")).bodyText().contains("\"plan\":\"pro\"", "\"5000000/month\",\"used\":11,");
    }

    @Test
    void colleaguesShareTheMonthAndTheUpgradeButNotTheirOwnRate() throws UnsupportedEncodingException {
        String colleague = JsonPath.read(
                mvc.post()
                        .uri("/account/users")
                        .header("X-API-Key", key)
                        .exchange()
                        .getResponse()
                        .getContentAsString(),
                "$.apiKey");
        for (int i = 0; i < 5; i++) {
            assertThat(get("/api/books")).hasStatusOk();
            assertThat(mvc.get().uri("/api/books").header("X-API-Key", colleague))
                    .hasStatusOk();
        }
        assertThat(get("/api/books")).hasStatus(429);

        assertThat(mvc.post().uri("/account/upgrade").header("X-API-Key", colleague))
                .hasStatus(204);
        assertThat(get("/api/books")).hasStatusOk();

        limiter.tryAcquire(
                        "user",
                        Client.of(colleague),
                        limiter.peek("user", Client.of(colleague)).remaining())
                .orThrow();
        assertThat(mvc.get().uri("/api/books").header("X-API-Key", colleague)).hasStatus(429);
        assertThat(get("/api/books")).hasStatusOk();
        assertThat(get("/api/usage")).bodyText().contains("\"5000000/month\",\"used\":12,", "\"scope\":\"account\"");
    }

    @Test
    void trialRunsOneFullExportAtATime() {
        Decision running = limiter.tryAcquire("full-export", Client.of(key)).orThrow();
        assertThat(get("/api/export/all")).hasStatus(429).hasHeader("Retry-After", "1");

        running.release();
        assertThat(get("/api/export/all")).hasStatusOk();
    }

    @Test
    void inventedKeyCannotUpgrade() {
        assertThat(mvc.post().uri("/account/upgrade").header("X-API-Key", "invented"))
                .hasStatus(404);
    }

    private MvcTestResult get(String path) {
        return mvc.get().uri(path).header("X-API-Key", key).exchange();
    }
}
