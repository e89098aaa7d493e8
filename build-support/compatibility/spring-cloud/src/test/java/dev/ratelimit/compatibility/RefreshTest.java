package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

@ExtendWith(OutputCaptureExtension.class)
class RefreshTest {

    private static final HttpClient HTTP = HttpClient.newHttpClient();
    private static final String AT_START = """
            ratelimit.plans.guest=3/h
            ratelimit.client.anonymous-plan=guest
            ratelimit.rules.api.path=/api
            """;

    private static Path file;
    private static ConfigurableApplicationContext app;

    @EnableAutoConfiguration
    @RestController
    static class Shop {
        @GetMapping({"/api", "/new"})
        String anything() {
            return "ok";
        }
    }

    @BeforeAll
    static void start(@TempDir Path directory) throws IOException {
        file = Files.writeString(directory.resolve("limits.properties"), AT_START);
        app = SpringApplication.run(
                Shop.class,
                "--server.port=0",
                "--server.address=127.0.0.1",
                "--spring.config.import=file:" + file,
                "--management.endpoints.web.exposure.include=refresh,ratelimit",
                "--management.endpoint.ratelimit.access=unrestricted");
    }

    @BeforeEach
    void goBack() throws IOException {
        refresh(AT_START);
    }

    @AfterAll
    static void stop() {
        app.close();
    }

    @Test
    void changedAddedAndRemovedRulesAndPlansApply() throws IOException {
        JsonNode result = refresh(AT_START + """
                ratelimit.plans.guest=7/h
                ratelimit.rules.fresh.path=/new
                ratelimit.rules.fresh.limit=0
                """);

        assertThat(result.get("applied").asBoolean()).isTrue();
        assertThat(limitOf("/api")).isEqualTo("7");
        assertThat(send("GET", "/new", "").statusCode()).isEqualTo(429);

        refresh(AT_START);
        assertThat(limitOf("/api")).isEqualTo("3");
        assertThat(send("GET", "/new", "").statusCode()).isEqualTo(200);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ratelimit.rules.api.limit=lots       | N/PERIOD
            ratelimit.rules.api.limt=5/h         | limt
            ratelimit.rules.apj.limit=5/h        | has no path
            ratelimit.rules.api.path=/a/{        | path patterns
            ratelimit.rules.api.key=bean:missing | KeyResolver
            ratelimit.rules.api.limit=${missing} | missing
            """)
    void badEditKeepsEverythingAndSaysWhy(String line, String cause, CapturedOutput log) throws IOException {
        JsonNode result = refresh(AT_START + "ratelimit.plans.guest=7/h\n" + line);

        assertThat(result.get("applied").asBoolean()).isFalse();
        assertThat(result.get("problem").asString()).contains(cause);
        assertThat(log.getAll()).contains("The refresh was not applied");
        assertThat(limitOf("/api")).isEqualTo("3");
    }

    @Test
    void planThatCallersAreStillOnCannotGo() throws IOException {
        assertThat(refresh("ratelimit.rules.api.path=/api").get("problem").asString())
                .contains("'guest' is gone");
        assertThat(limitOf("/api")).isEqualTo("3");
    }

    @Test
    void otherSettingsAreNamedAsNeedingARestart(CapturedOutput log) throws IOException {
        JsonNode result = refresh(AT_START + "ratelimit.region-share=0.5\nratelimit.client.members.paid[0]=secret-key");

        assertThat(result.get("needsRestart").valueStream().map(JsonNode::asString))
                .containsExactly("ratelimit.client.members", "ratelimit.region-share");
        assertThat(log.getAll()).contains("apply only after a restart").doesNotContain("secret-key");
        assertThat(limitOf("/api")).isEqualTo("3");
    }

    @Test
    void liveOverrideStaysOnTop() throws IOException {
        send("POST", "/actuator/ratelimit/rules/api", "{\"limit\":\"9/h\"}");

        refresh(AT_START + "ratelimit.rules.api.limit=5/h");

        assertThat(limitOf("/api")).isEqualTo("9");
        send("DELETE", "/actuator/ratelimit/rules/api", "");
        assertThat(limitOf("/api")).isEqualTo("5");
    }

    private static JsonNode refresh(String properties) throws IOException {
        Files.writeString(file, properties);
        assertThat(send("POST", "/actuator/refresh", "").statusCode()).isEqualTo(200);
        return JsonMapper.shared()
                .readTree(send("GET", "/actuator/ratelimit", "").body())
                .path("refresh");
    }

    private static String limitOf(String path) {
        return send("GET", path, "").headers().firstValue("X-RateLimit-Limit").orElseThrow();
    }

    private static HttpResponse<String> send(String method, String path, String body) {
        URI uri = URI.create("http://127.0.0.1:" + app.getEnvironment().getProperty("local.server.port") + path);
        HttpRequest request = HttpRequest.newBuilder(uri)
                .header("Content-Type", "application/json")
                .method(method, HttpRequest.BodyPublishers.ofString(body))
                .build();
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    }
}
