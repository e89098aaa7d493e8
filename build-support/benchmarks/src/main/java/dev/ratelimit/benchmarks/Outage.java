package dev.ratelimit.benchmarks;

import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntPredicate;

/** What a frozen Redis costs requests, and how soon limits are shared again. */
final class Outage {

    private static final int THREADS = 64;
    private static final int KEYS = 10_000;
    private static final double TIMEOUT_MILLIS = 100;
    // With this between calls, the threads make about 12,000 checks a second and leave the cores some room.
    private static final long PAUSE_NANOS = 5_000_000;

    private Outage() {}

    static void frozen() {
        try (RedisProcess redis = RedisProcess.start();
                Starter starter = new Starter("10000/d", Starter.on(redis))) {
            IntPredicate check = starter::admits;
            paced(check, 10);
            redis.freeze();
            Load.Result opening = paced(check, 2);
            Load.Result open = paced(check, 10);
            redis.thaw();
            double afterThaw = secondsUntilShared(starter);
            redis.kill();
            paced(check, 5);
            redis.restart();
            double afterRestart = secondsUntilShared(starter);
            Report.figure("checks while frozen", open.nanos().getTotalCount() / 10.0, "a second");
            Report.atMost("p99 with the breaker open, ms", open.micros(99) / 1000, 1);
            Report.atMost(
                    "slowest check, ms", Math.max(opening.micros(100), open.micros(100)) / 1000, 2 * TIMEOUT_MILLIS);
            Report.atMost("shared again after a thaw, s", afterThaw, 2);
            Report.atMost("shared again after a restart, s", afterRestart, 2);
        }
    }

    private static Load.Result paced(IntPredicate check, int seconds) {
        return Load.run(THREADS, Duration.ofSeconds(seconds), PAUSE_NANOS, thread -> check.test(Load.anyOf(KEYS)));
    }

    private static double secondsUntilShared(Starter starter) {
        long start = System.nanoTime();
        while (!starter.admits(Load.anyOf(KEYS)) && System.nanoTime() - start < TimeUnit.SECONDS.toNanos(30)) {
            LockSupport.parkNanos(PAUSE_NANOS);
        }
        return (System.nanoTime() - start) / 1e9;
    }
}
