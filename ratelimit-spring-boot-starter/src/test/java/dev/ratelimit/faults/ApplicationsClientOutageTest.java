package dev.ratelimit.faults;

import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.redisson.api.RedissonClient;

@Tag("servers")
class ApplicationsClientOutageTest extends OutageContract {

    @Override
    Site start(String url) {
        return Site.start(List.of(ApplicationsClient.class), "test.redis=" + url);
    }

    @AfterAll
    @Override
    void stop() {
        RedissonClient client = site.app().bean(RedissonClient.class);
        super.stop();
        client.shutdown(0, 2, TimeUnit.SECONDS);
    }
}
