package com.example.library;

import static org.assertj.core.api.Assertions.assertThat;

import java.net.CookieManager;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.cloud.CloudPlatform;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.boot.web.server.context.WebServerApplicationContext;

/** The limits, as callers meet them on a real server. */
@SpringBootTest(webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT)
class LimitsTest {

    private static final Pattern CSRF = Pattern.compile("name=\"_csrf\"[^>]* value=\"([^\"]+)\"");

    private final HttpClient browser = HttpClient.newBuilder()
            .version(HttpClient.Version.HTTP_1_1)
            .cookieHandler(new CookieManager())
            .build();

    @LocalServerPort
    private int port;

    @Test
    void runsOnTheExpectedServerInKubernetes(@Autowired WebServerApplicationContext context) {
        assertThat(context.getWebServer().getClass().getSimpleName()).startsWith(System.getProperty("expected.server"));
        assertThat(CloudPlatform.getActive(context.getEnvironment())).isEqualTo(CloudPlatform.KUBERNETES);
    }

    @Test
    void aCallerThatIsNotTheIngressCannotChooseItsAddress() {
        assertThat(List.of("198.51.100.1", "198.51.100.2", "198.51.100.3", "10.20.0.1").stream()
                        .map(claimed -> send(to("/hours").header("X-Forwarded-For", claimed))
                                .statusCode()))
                .containsExactly(200, 200, 429, 429);
    }

    @Test
    void guessingAPasswordIsCutShortForThatAccountAlone() {
        assertThat(IntStream.range(0, 4).map(i -> logIn("bob", "guess" + i))).containsExactly(302, 302, 302, 429);
        assertThat(logIn("ann", "secret")).isEqualTo(302);
        assertThat(send(to("/books")).statusCode()).isEqualTo(200);
    }

    @Test
    void eachReaderHasTheirOwnAllowance() {
        logIn("cat", "secret");
        assertThat(IntStream.range(0, 6).map(i -> send(to("/books")).statusCode()))
                .containsExactly(200, 200, 200, 200, 200, 429);
        logIn("ann", "secret");
        assertThat(send(to("/books")).statusCode()).isEqualTo(200);
    }

    @Test
    void invalidDonationsCount() {
        logIn("dan", "secret");
        HttpRequest.Builder donation = to("/books")
                .header("X-CSRF-TOKEN", csrfToken())
                .header("Content-Type", "application/json")
                .POST(HttpRequest.BodyPublishers.ofString("{\"title\":\"\"}"));

        assertThat(IntStream.range(0, 3).map(i -> send(donation).statusCode())).containsExactly(400, 400, 429);
    }

    @Test
    void onlyCacheMissesSpendTheProvidersQuota() {
        assertThat(IntStream.of(1, 1, 1, 1, 2, 3, 4, 1)
                        .map(isbn -> send(to("/covers/" + isbn)).statusCode()))
                .containsExactly(200, 200, 200, 200, 200, 200, 429, 200);
    }

    @Test
    void theJobKeepsRunningAndKeepsToItsQuota(@Autowired Reminders job, @Autowired Reminders.Mailer mailer) {
        Awaitility.await().until(() -> job.runs() > 4);

        assertThat(mailer.sent()).isEqualTo(2);
    }

    private int logIn(String name, String password) {
        return send(to("/login")
                        .header("Content-Type", "application/x-www-form-urlencoded")
                        .POST(HttpRequest.BodyPublishers.ofString(
                                "username=" + name + "&password=" + password + "&_csrf=" + csrfToken())))
                .statusCode();
    }

    private String csrfToken() {
        Matcher token = CSRF.matcher(send(to("/login")).body());
        assertThat(token.find()).isTrue();
        return token.group(1);
    }

    private HttpRequest.Builder to(String path) {
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(30));
    }

    private HttpResponse<String> send(HttpRequest.Builder request) {
        return browser.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join();
    }
}
