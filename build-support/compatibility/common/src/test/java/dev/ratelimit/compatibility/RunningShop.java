package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.jayway.jsonpath.JsonPath;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.RedisProcess;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import org.junit.jupiter.api.BeforeEach;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.http.HttpHeaders;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** One {@link Shop} on a real server and a real Redis, for all subclasses. */
@SpringBootTest(
        classes = Shop.class,
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            // Jetty never ends a stream whose client has gone, with or without the starter, and would wait for it.
            "server.shutdown=immediate",
            "ratelimit.redis.timeout=10s",
            "ratelimit.client.plan-from=authority:ROLE_",
            "ratelimit.rules.filtered.path=/filtered, /cors/*",
            "ratelimit.rules.filtered.key=ip",
            "ratelimit.rules.filtered.limit=1/h",
            "ratelimit.rules.late.path=/late/*",
            "ratelimit.rules.late.limit=10/h",
            "ratelimit.rules.address.path=/private/**",
            "ratelimit.rules.address.key=ip",
            "ratelimit.rules.address.limit=4/h",
            "ratelimit.rules.user.path=/private/**",
            "ratelimit.rules.user.limit=1/h",
            "ratelimit.rules.user.plans.paid=2/h",
            "ratelimit.rules.login.path=/login",
            "ratelimit.rules.login.key=param:username",
            "ratelimit.rules.login.limit=2/h",
            "ratelimit.rules.login.count=failures",
            "ratelimit.rules.logout.path=/logout",
            "ratelimit.rules.logout.key=ip",
            "ratelimit.rules.logout.limit=1/h",
            "ratelimit.rules.logout.count=failures",
            "ratelimit.rules.streams.path=/streams/*",
            "ratelimit.rules.streams.limit=1 concurrent",
            "ratelimit.rules.trial.path=/trial",
            "ratelimit.rules.trial.limit=1 concurrent",
            "ratelimit.rules.trial.shadow=true",
            "ratelimit.rules.live.path=/live",
            "ratelimit.rules.live.limit=1/h",
            "ratelimit.rules.metered.path=/metered",
            "ratelimit.rules.metered.limit=2/h",
            "management.endpoints.web.exposure.include=health, prometheus, ratelimit, ratelimitclients",
            "management.endpoint.health.show-details=always",
            "management.endpoint.ratelimit.access=unrestricted",
            "management.endpoint.ratelimitclients.access=unrestricted",
            "management.prometheus.metrics.export.enabled=true"
        })
abstract class RunningShop {

    static final RedisProcess REDIS = RedisProcess.start();

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    @LocalServerPort
    private int port;

    record Reply(int status, java.net.http.HttpHeaders headers, String body) {

        String header(String name) {
            return String.join(", ", headers.allValues(name));
        }

        Object json(String path) {
            return JsonPath.read(body, path);
        }
    }

    @DynamicPropertySource
    static void redis(DynamicPropertyRegistry properties) {
        properties.add("spring.data.redis.url", REDIS::url);
    }

    @BeforeEach
    void refill(@Autowired RateLimiter limiter) {
        limiter.resetAll();
    }

    /** Headers are names and values in turn. */
    Reply get(String path, String... headers) {
        return send("GET", path, "", headers);
    }

    Reply getAs(String user, String path) {
        return get(path, "Authorization", "Basic " + HttpHeaders.encodeBasicAuth(user, "secret", UTF_8));
    }

    Reply send(String method, String path, String body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(30))
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        for (int i = 0; i < headers.length; i += 2) {
            request.header(headers[i], headers[i + 1]);
        }
        HttpResponse<String> response = HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join();
        return new Reply(response.statusCode(), response.headers(), response.body());
    }
}
