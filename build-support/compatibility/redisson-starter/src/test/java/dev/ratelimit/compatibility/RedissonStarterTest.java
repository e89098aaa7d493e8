package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.api.RedissonClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.util.ClassUtils;

class RedissonStarterTest extends RunningApi {

    @ParameterizedTest
    @ValueSource(
            strings = {
                "org.springframework.security.core.Authentication",
                "org.springframework.boot.actuate.endpoint.annotation.Endpoint",
                "io.micrometer.core.instrument.MeterRegistry"
            })
    void applicationRunsWithout(String type) {
        assertThat(ClassUtils.isPresent(type, null)).isFalse();
    }

    @ParameterizedTest
    @CsvSource({"filtered, 60", "annotated, 1"})
    void limitsThroughTheApplicationsOwnClient(String rule, int limit, @Autowired RedissonClient redisson) {
        assertThat(Stream.generate(() -> status("/" + rule)).limit(limit)).containsOnly(200);
        assertThat(status("/" + rule)).isEqualTo(429);

        assertThat(redisson.getKeys().getKeys()).anyMatch(key -> key.contains(":" + rule + ":"));
        // The threads of a client that the starter made for itself.
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().matches("ratelimit-redis-\\d.*"));
    }

    @Test
    void applicationKeepsItsOwnCodec(@Autowired RedissonClient redisson) {
        redisson.getBucket("stock").set(7);

        assertThat(redisson.getBucket("stock").get()).isEqualTo(7);
    }
}
