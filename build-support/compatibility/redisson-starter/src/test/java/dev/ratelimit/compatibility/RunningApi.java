package dev.ratelimit.compatibility;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.testing.RedisProcess;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A small API on a real server, with the client that Redisson's starter makes for a real Redis. */
@SpringBootTest(
        classes = RunningApi.Api.class,
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "ratelimit.redis.timeout=20s",
            "ratelimit.rules.filtered.path=/filtered",
            "ratelimit.rules.filtered.limit=60/day",
            "ratelimit.rules.waiting.path=/waiting",
            "ratelimit.rules.waiting.limit=1/min",
            "ratelimit.rules.waiting.max-wait=1min"
        })
@DirtiesContext // Closes the application while Redis still runs.
abstract class RunningApi {

    static final RedisProcess REDIS = RedisProcess.start();

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    @LocalServerPort
    private int port;

    @EnableAutoConfiguration
    @RestController
    static class Api {

        @GetMapping({"/filtered", "/waiting"})
        String thread() {
            return Thread.currentThread().toString();
        }

        @GetMapping("/annotated")
        @RateLimited(value = "annotated", limit = "1/h")
        String annotated() {
            return thread();
        }
    }

    @DynamicPropertySource
    static void redis(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.host", () -> "127.0.0.1");
        properties.add("spring.data.redis.port", REDIS::port);
    }

    CompletableFuture<HttpResponse<String>> get(String path) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(30))
                .build();
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString());
    }

    int status(String path) {
        return get(path).join().statusCode();
    }
}
