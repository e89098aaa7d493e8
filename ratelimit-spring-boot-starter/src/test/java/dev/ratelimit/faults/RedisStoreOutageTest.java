package dev.ratelimit.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.app.Parallel;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class RedisStoreOutageTest extends OutageContract {

    private static final int STREAK = 500;

    @Override
    Site start(String url) {
        return Site.start("ratelimit.redis.url=" + url);
    }

    /** With calls back to back none times out: each is answered at once, with the reply to the next. */
    @Test
    void busyConnectionRecoversFromALostReplyAndNoCallerGetsAnothers() {
        AtomicInteger streak = new AtomicInteger();
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(20);
        relay.dropNextReplies(1);

        List<Boolean> recovered = Parallel.run(Site.LIMIT, Site.LIMIT, thread -> {
            // Each thread has a cost of its own, so that another's reply would show.
            int cost = thread + 1;
            while (deadline - System.nanoTime() > 0) {
                Decision decision = site.limiter().tryAcquire("closed", Client.of(Site.newClient()), cost);
                if (decision.degraded()) {
                    streak.set(0);
                    LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(1));
                    continue;
                }
                assertThat(decision.remaining()).isEqualTo(Site.LIMIT - cost);
                if (streak.incrementAndGet() >= STREAK) {
                    return true;
                }
            }
            return false;
        });

        assertThat(recovered).containsOnly(true);
    }
}
