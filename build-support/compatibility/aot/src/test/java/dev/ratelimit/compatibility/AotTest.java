package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import com.example.aot.Orders;
import dev.ratelimit.testing.RedisProcess;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.aot.AotDetector;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.AnnotationConfigUtils;

/** The build knew neither the store nor the path rule: both are chosen when the application starts. */
@Tag("servers")
class AotTest {

    private static final HttpClient HTTP = HttpClient.newHttpClient();

    private static RedisProcess redis;
    private static ConfigurableApplicationContext context;

    @BeforeAll
    static void start() {
        System.setProperty(AotDetector.AOT_ENABLED, "true");
        redis = RedisProcess.start();
        SpringApplication application = new SpringApplication(Orders.class);
        application.setMainApplicationClass(Orders.class);
        context = application.run(
                "--server.port=0",
                "--spring.security.user.password=secret",
                "--ratelimit.redis.url=" + redis.url(),
                "--ratelimit.redis.timeout=10s",
                "--ratelimit.rules.api.path=/api/**",
                "--ratelimit.rules.api.limit=2/h");
    }

    @AfterAll
    static void stop() {
        context.close();
        redis.close();
    }

    @Test
    void noConfigurationClassIsReadAtRunTime() {
        assertThat(context.containsBean(AnnotationConfigUtils.CONFIGURATION_ANNOTATION_PROCESSOR_BEAN_NAME))
                .isFalse();
    }

    @Test
    void aPathRuleCountsOnRedis() throws Exception {
        assertThat(get("/api/hello").headers().allValues("X-RateLimit-Remaining"))
                .containsExactly("1");
        assertThat(get("/api/hello").statusCode()).isEqualTo(200);
        assertThat(get("/api/hello").statusCode()).isEqualTo(429);
        assertThat(redis.command("KEYS", "*:api:tb:*")).asList().hasSize(1);
        assertThat(get("/usage").body()).contains("\"api\"");
    }

    @Test
    void anAnnotationReadsItsArgument() throws Exception {
        assertThat(get("/order?customer=a").statusCode()).isEqualTo(200);
        assertThat(get("/order?customer=b").statusCode()).isEqualTo(200);
        assertThat(get("/order?customer=a").statusCode()).isEqualTo(429);
    }

    @Test
    void theActuatorAndTheDashboardAnswer() throws Exception {
        assertThat(get("/actuator/ratelimit").body()).contains("\"orders\"");
        assertThat(get("/actuator/ratelimitui").statusCode()).isEqualTo(200);
        assertThat(get("/actuator/ratelimitui/uPlot.js").statusCode()).isEqualTo(200);
    }

    /** Only the built jars have the private copies of Caffeine and the chart library. */
    @Test
    void theGeneratedHintsCoverWhatTheJarsHold() throws Exception {
        String hints = Files.readString(Path.of(
                "target/classes/META-INF/native-image/dev.ratelimit/compatibility-aot/reachability-metadata.json"));

        assertThat(hints.replace("\\/", "/"))
                .contains(
                        "dev.ratelimit.internal.caffeine.cache.SSMS",
                        "dev/ratelimit/internal/dashboard/uplot/",
                        "dev/ratelimit/internal/redis/calls.lua");
    }

    private static HttpResponse<String> get(String path) throws Exception {
        URI uri = URI.create("http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port") + path);
        String user = "Basic " + Base64.getEncoder().encodeToString("user:secret".getBytes(StandardCharsets.UTF_8));
        return HTTP.send(
                HttpRequest.newBuilder(uri).header("Authorization", user).build(),
                HttpResponse.BodyHandlers.ofString());
    }
}
