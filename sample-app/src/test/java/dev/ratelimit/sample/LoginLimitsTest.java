package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.test.AutoConfigureRateLimit;
import dev.ratelimit.test.RateLimitTester;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.webmvc.test.autoconfigure.AutoConfigureMockMvc;
import org.springframework.http.MediaType;
import org.springframework.test.web.servlet.assertj.MockMvcTester;
import org.springframework.test.web.servlet.assertj.MvcTestResult;

@SpringBootTest
@AutoConfigureMockMvc
@AutoConfigureRateLimit
class LoginLimitsTest {

    private static final String RIGHT = "demo-password";
    private static final String ADDRESS = "192.0.2.1";

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimitTester limits;

    @Test
    void fiveWrongGuessesLockTheAccountHoweverItIsSpeltAndWhereverTheyComeFrom() {
        List<String> spellings = List.of("demo", "Demo", " demo", "DEMO ", "dEmO");
        for (int i = 0; i < spellings.size(); i++) {
            assertThat(logIn(spellings.get(i), "guess", "198.51.100." + i)).hasStatus(401);
        }

        assertThat(logIn("demo", RIGHT, ADDRESS)).hasStatus(429).hasHeader("Retry-After", "180");
        assertThat(logIn("other", "guess", ADDRESS)).hasStatus(401);

        limits.advance(Duration.ofMinutes(3));

        assertThat(logIn("demo", RIGHT, ADDRESS)).hasStatus(204);
    }

    @Test
    void rightPasswordCostsTheAccountNothing() {
        for (int i = 0; i < 10; i++) {
            assertThat(logIn("demo", RIGHT, ADDRESS)).hasStatus(204);
        }
    }

    @Test
    void oneAddressGetsThirtyTriesOverAllAccounts() {
        for (int i = 0; i < 30; i++) {
            assertThat(logIn("user-" + i, "guess", ADDRESS)).hasStatus(401);
        }

        assertThat(logIn("demo", RIGHT, ADDRESS)).hasStatus(429).bodyText().contains("login-address");
        assertThat(logIn("demo", RIGHT, "192.0.2.2")).hasStatus(204);
    }

    @Test
    void bodyWithoutAUsernameIsAWrongGuess() {
        assertThat(post("{}", ADDRESS)).hasStatus(401);
    }

    private MvcTestResult logIn(String username, String password, String address) {
        return post("{\"username\":\"%s\",\"password\":\"%s\"}".formatted(username, password), address);
    }

    private MvcTestResult post(String json, String address) {
        return mvc.post()
                .uri("/login")
                .contentType(MediaType.APPLICATION_JSON)
                .content(json)
                .remoteAddress(address)
                .exchange();
    }
}
