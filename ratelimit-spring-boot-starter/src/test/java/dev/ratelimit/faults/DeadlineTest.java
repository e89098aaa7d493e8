package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.LIMIT;
import static dev.ratelimit.faults.Site.newClient;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** The timeout is long, because a delay has to fall between one round trip and two, on a busy machine too. */
@Tag("servers")
class DeadlineTest {

    @RestController
    static class TwoStages {
        @GetMapping("/local/twice")
        @RateLimited("closed")
        public String twice() {
            return "ok";
        }
    }

    @Test
    void stagesShareOneTimeoutAndTheEarlierIsRefundedWhenAClosedRuleRunsOutOfIt() {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port());
                Site site = Site.start(
                        List.of(TwoStages.class), "ratelimit.redis.url=" + relay.url(), "ratelimit.redis.timeout=2s")) {
            site.awaitExact();
            assertThat(site.get("local/twice", newClient()).status()).isEqualTo(200);
            String client = newClient();

            // Time for one round trip, but not for two.
            relay.delay(Duration.ofMillis(1100));
            assertThat(site.get("closed", newClient()).status()).isEqualTo(200);
            assertThat(site.get("local/twice", client).status()).isEqualTo(503);

            relay.delay(Duration.ZERO);
            Site.eventually().until(() -> site.remaining("local", client) == LIMIT);
        }
    }
}
