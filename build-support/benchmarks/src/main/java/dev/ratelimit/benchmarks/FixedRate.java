package dev.ratelimit.benchmarks;

import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.function.IntSupplier;

/** The latency that the limiter adds to 12,000 checks a second over a million keys, with 1 ms to Redis. */
final class FixedRate {

    private static final int PER_SECOND = 12_000;
    private static final int KEYS = 1_000_000;
    // As many as Tomcat has.
    private static final int THREADS = 200;
    private static final Duration LENGTH = Duration.ofSeconds(20);

    private FixedRate() {}

    static void run() {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port());
                Starter exact = new Starter(Starter.LASTING, "ratelimit.redis.url=" + relay.url());
                Starter tolerant = Starter.tolerant(1, Starter.LASTING, "ratelimit.redis.url=" + relay.url())
                        .get(0)) {
            relay.delay(Duration.ofMillis(1));
            IntSupplier even = () -> Load.anyOf(KEYS);
            // The key of rank n is 1/n as busy as the first, as an API's callers roughly are.
            IntSupplier skewed = () -> (int) Math.pow(KEYS, Math.random());
            WarmUp.untilCompiled(
                    WarmUp::compilerMillis,
                    () -> List.of(exact, tolerant)
                            .forEach(starter ->
                                    Load.run(64, Duration.ofSeconds(3), thread -> starter.admits(even.getAsInt()))));

            Load.Result idle = measure(key -> true, even);
            Report.figure("no limiter: median", idle.micros(50), "us");
            Report.figure("no limiter: p99", idle.micros(99), "us");
            report("exact", measure(exact::admits, even), idle);
            report("5%, even keys", measure(tolerant::admits, even), idle);
            report("5%, Zipf keys", measure(tolerant::admits, skewed), idle);
        }
    }

    private static Load.Result measure(IntPredicate check, IntSupplier keys) {
        return Load.atRate(THREADS, PER_SECOND, LENGTH, thread -> check.test(keys.getAsInt()));
    }

    private static void report(String name, Load.Result result, Load.Result idle) {
        Report.figure(name + ": added to the median", result.micros(50) - idle.micros(50), "us");
        Report.figure(
                name + ": added to the p99",
                result.micros(99) - idle.micros(99),
                "us, " + result.uncounted() + " refused or decided without Redis");
    }
}
