package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

class NoRedisTest {

    @EnableAutoConfiguration
    @RestController
    static class Shop {
        @GetMapping("/books")
        String books() {
            return "books";
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "dev.ratelimit.internal.redis.RedisLink",
                "org.redisson.Redisson",
                "io.netty.util.NetUtil",
                "com.github.benmanes.caffeine.cache.Caffeine"
            })
    void starterDoesNotBringIn(String type) {
        assertThat(ClassUtils.isPresent(type, null)).isFalse();
    }

    @Test
    void limitsInMemoryAndAnswersOperators() throws Exception {
        try (ConfigurableApplicationContext shop = run("--management.endpoints.web.exposure.include=ratelimit")) {
            assertThat(get(shop, "/books").statusCode()).isEqualTo(200);
            assertThat(get(shop, "/books").statusCode()).isEqualTo(429);
            assertThat(get(shop, "/actuator/ratelimit").body()).contains("\"type\":\"memory\"");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "--ratelimit.redis.url=redis://127.0.0.1:1",
                "--spring.data.redis.host=127.0.0.1",
                "--ratelimit.store=redis",
                "--ratelimit.store=proxy-manager"
            })
    void startUpSaysWhatIsMissingIfRedisIsConfigured(String redis) {
        assertThatThrownBy(() -> run(redis))
                .rootCause()
                .hasMessageContaining("dev.ratelimit:ratelimit-redisson is not on the class path")
                .hasMessageContaining("ratelimit.store=memory");
    }

    @Test
    void theApplicationsOwnRedisIsLeftAloneOnceMemoryIsChosen() throws Exception {
        try (ConfigurableApplicationContext shop =
                run("--spring.data.redis.host=127.0.0.1", "--ratelimit.store=memory")) {
            assertThat(get(shop, "/books").statusCode()).isEqualTo(200);
        }
    }

    private static ConfigurableApplicationContext run(String... more) {
        String[] always = {"--server.port=0", "--ratelimit.rules.books.path=/books", "--ratelimit.rules.books.limit=1/h"
        };
        return SpringApplication.run(Shop.class, StringUtils.concatenateStringArrays(always, more));
    }

    private static HttpResponse<String> get(ConfigurableApplicationContext shop, String path) throws Exception {
        URI uri = URI.create("http://127.0.0.1:" + shop.getEnvironment().getProperty("local.server.port") + path);
        return HttpClient.newHttpClient()
                .send(HttpRequest.newBuilder(uri).build(), HttpResponse.BodyHandlers.ofString());
    }
}
