package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@Tag("servers")
@ExtendWith(OutputCaptureExtension.class)
class ClosingTest {

    /** A short job ends while the starter is still connecting, subscribing or probing. */
    @Test
    void closingAtAnyMomentOfTheStartLogsNoError(CapturedOutput output) throws Exception {
        Random random = new Random(1);
        try (RedisProcess redis = RedisProcess.start()) {
            for (int round = 0; round < 150; round++) {
                RedisLink link =
                        OwnClient.link(RedisUrl.parse(redis.url(), "url").target(), Duration.ofSeconds(20));
                Stores stores = Stores.on(
                        RedisBackend.on(link, "closing", false),
                        Duration.ofSeconds(20),
                        100,
                        Optional.empty(),
                        new FleetSize());
                if (round % 2 == 0) {
                    stores.shared().awaitFirstContact(Duration.ofSeconds(20).toNanos());
                }
                LockSupport.parkNanos(random.nextInt(15_000_000));
                stores.close();
            }
        }
        assertThat(output.getAll().lines()).noneMatch(line -> line.contains("ERROR") || line.contains("WARN"));
    }
}
