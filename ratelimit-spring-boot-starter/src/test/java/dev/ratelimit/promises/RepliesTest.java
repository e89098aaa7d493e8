package dev.ratelimit.promises;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.stream.LongStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The released properties, routes, reply fields, headers and meters still do what they did. */
@Tag("servers")
class RepliesTest {

    @ParameterizedTest
    @ValueSource(strings = {"defaults", "properties", "switched-off", "outage", "endpoints"})
    void answersAsTheReleaseDid(String name) {
        Conversation conversation = new Conversation(Released.lines(name + ".txt"));
        try (RedisProcess redis = name.equals("outage") ? RedisProcess.stopped() : RedisProcess.start();
                App app = conversation.start(redis)) {
            assertThat(conversation.differences(app)).isEmpty();
        }
    }

    /** No recorded reply can show the effects of these four. */
    @Test
    void honoursTheJitterThePrefixTheTimeoutAndTheBoundOnMemory() {
        try (RedisProcess redis = RedisProcess.start();
                App app = App.start(
                        Shop.class,
                        "management.endpoints.web.exposure.include=prometheus",
                        "ratelimit.redis.url=" + redis.url(),
                        "ratelimit.redis.key-prefix=ours",
                        "ratelimit.redis.timeout=1s",
                        "ratelimit.response.retry-jitter=1h",
                        "ratelimit.memory.max-buckets=5",
                        "ratelimit.rules.api.path=/api",
                        "ratelimit.rules.api.key=param:id",
                        "ratelimit.rules.api.limit=1/h")) {
            app.statuses(2, "/api?id=ann");
            assertThat(LongStream.range(0, 10).map(i -> app.get("/api?id=ann").number("Retry-After")))
                    .anyMatch(seconds -> seconds > 3700)
                    .allMatch(seconds -> seconds <= 7200);

            Awaitility.await().untilAsserted(() -> {
                app.get("/api?id=" + System.nanoTime());
                assertThat(String.valueOf(redis.command("KEYS", "*"))).contains("ours:{");
            });

            redis.freeze();
            long start = System.nanoTime();
            app.get("/api?id=bob");
            assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(Duration.ofMillis(900));

            redis.kill();
            LongStream.range(0, 30).forEach(id -> app.get("/api?id=" + id));
            Awaitility.await()
                    .untilAsserted(
                            () -> assertThat(app.get("/actuator/prometheus").body())
                                    .containsPattern("ratelimit_evictions_total [1-9]"));
        }
    }
}
