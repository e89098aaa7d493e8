package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.redisson.api.RedissonClient;

class ApplicationsClientOutageTest extends OutageContract {

    @Override
    Site start(String url) {
        return Site.start(List.of(ApplicationsClient.class), "test.redis=" + url, TIMEOUT);
    }

    @AfterAll
    @Override
    void stop() {
        RedissonClient client = site.app().bean(RedissonClient.class);
        super.stop();
        client.shutdown(0, 2, TimeUnit.SECONDS);
    }

    @Test
    void timeoutHoldsAlthoughTheClientWouldWaitLonger() {
        redis.freeze();
        try {
            long start = System.nanoTime();
            Decision decision = site.limiter().tryAcquire("closed", Client.of(Site.newClient()));

            assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(3));
            assertThat(decision.outcome()).isEqualTo(Decision.Outcome.UNAVAILABLE);
        } finally {
            redis.thaw();
        }
    }
}
