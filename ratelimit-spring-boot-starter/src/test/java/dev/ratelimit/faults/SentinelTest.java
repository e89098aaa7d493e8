package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.LIMIT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisSentinel;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class SentinelTest {

    @Test
    void bothStoresFollowAFailoverAndKeepWhatWasReplicated() {
        try (RedisSentinel group = RedisSentinel.start();
                Site script = start(group, "redis");
                Site proxies = start(group, "proxy-manager")) {
            script.awaitExact();
            proxies.awaitExact();
            String client = Site.newClient();
            assertThat(script.statuses(LIMIT - 2, "closed", client)).containsOnly(200);
            String key = Site.bucket("closed", client);
            Site.eventually()
                    .untilAsserted(() -> assertThat(group.replica().bytes(key))
                            .isNotNull()
                            .isEqualTo(group.master().bytes(key)));

            try (Traffic first = Traffic.on(script);
                    Traffic second = Traffic.on(proxies)) {
                group.master().kill();
                group.awaitFailover();
                script.awaitExact();
                proxies.awaitExact();
                List.of(first, second).forEach(Traffic::assertNoHarm);
            }

            assertThat(proxies.get("closed", client).status()).isEqualTo(200);
            assertThat(script.statuses(2, "closed", client)).containsExactly(200, 429);
        }
    }

    private static Site start(RedisSentinel group, String store) {
        return Site.start(
                "spring.data.redis.sentinel.master=" + group.masterName(),
                "spring.data.redis.sentinel.nodes=" + group.nodes(),
                "ratelimit.store=" + store);
    }
}
