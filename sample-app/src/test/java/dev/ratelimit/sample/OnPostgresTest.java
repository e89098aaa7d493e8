package dev.ratelimit.sample;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.Wait;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.test.annotation.DirtiesContext;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

@SpringBootTest(properties = "ratelimit.postgres.timeout=20s")
@DirtiesContext
@Tag("servers")
class OnPostgresTest {

    private static final PostgresProcess POSTGRES = PostgresProcess.start();

    @DynamicPropertySource
    static void postgres(DynamicPropertyRegistry properties) {
        properties.add(
                "ratelimit.postgres.url",
                () -> POSTGRES.url() + "?user=" + PostgresProcess.USER + "&password=" + PostgresProcess.PASSWORD);
    }

    @Test
    void itsUrlIsAllThatTheSampleNeeds(@Autowired RateLimiter limiter) {
        Wait.until(
                "the store answers",
                () -> !limiter.tryAcquire("login-account", Client.of("demo")).degraded());

        assertThat(POSTGRES.sql("SELECT key FROM ratelimit.ratelimit_buckets"))
                .anyMatch(key -> key.matches("rl:bookshop:.*:loginaccount:.*"));
    }
}
