package dev.ratelimit.benchmarks;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.benchmarks.Load.Contender;
import dev.ratelimit.testing.RedisProcess;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicInteger;

/** What many clients cost in speed and memory. */
final class Population {

    private static final int THREADS = 64;
    private static final int FEW = 100_000;
    private static final int MANY = 1_000_000;
    private static final int FLOOD = 10_000_000;
    // One token comes back in 43 minutes, so every bucket stays for the whole run.
    private static final String LIMIT = "1000/30d";

    private Population() {}

    static void liveClients() {
        try (RedisProcess small = RedisProcess.start();
                RedisProcess large = RedisProcess.start();
                Starter few = new Starter(LIMIT, Starter.on(small));
                Starter many = new Starter(LIMIT, Starter.on(large))) {
            double fewBytes = bytesPerBucket(few, small, FEW);
            double heapBefore = heapMegabytes();
            double manyBytes = bytesPerBucket(many, large, MANY);
            Report.figure("heap after 100,000 clients", heapBefore, "MB");
            Report.figure("heap after 1,000,000 more", heapMegabytes(), "MB");
            List<Load.Result> results = Load.compare(
                    THREADS,
                    new Contender("100,000 clients", thread -> few.admits(Load.anyOf(FEW))),
                    new Contender("1,000,000 clients", thread -> many.admits(Load.anyOf(MANY))));
            Report.atLeast(
                    "percent of the speed kept",
                    100 * results.get(1).perSecond() / results.get(0).perSecond(),
                    80);
            Report.atMost("Redis bytes per bucket, 100,000", fewBytes, 300);
            Report.atMost("Redis bytes per bucket, 1,000,000", manyBytes, 300);
        }
    }

    /** Runs in a 256 MB heap, on the memory store and then on the stand-in for a Redis that has died. */
    static void keyFlood() {
        try (Starter starter = new Starter("5/d")) {
            floodBesideExhaustedClient("memory", starter, () -> {});
        }
        try (RedisProcess redis = RedisProcess.start();
                Starter starter = new Starter("5/d", Starter.on(redis))) {
            floodBesideExhaustedClient("Redis down", starter, redis::kill);
        }
    }

    private static void floodBesideExhaustedClient(String name, Starter starter, Runnable fault) {
        RateLimiter limiter = starter.limiter();
        Client exhausted = Client.of("exhausted");
        limiter.tryAcquire("api", exhausted, 5).orThrow();
        fault.run();
        long admitted = 0;
        for (int key = 0; key < FLOOD; key++) {
            limiter.tryAcquire("api", Client.of("client-" + key));
            admitted +=
                    key % 10_000 == 0 && limiter.tryAcquire("api", exhausted).allowed() ? 1 : 0;
        }
        Report.figure(name + ": heap after 10,000,000 keys", heapMegabytes(), "MB");
        Report.atMost(name + ": exhausted client admitted", (double) admitted, 0);
    }

    private static double bytesPerBucket(Starter starter, RedisProcess redis, int clients) {
        long before = Long.parseLong(redis.info("used_memory"));
        AtomicInteger next = new AtomicInteger();
        while (next.get() < clients) {
            Load.run(THREADS, Duration.ofMillis(500), thread -> starter.admits(next.getAndIncrement() % clients));
        }
        long buckets = (Long) Objects.requireNonNull(redis.command("DBSIZE"));
        Report.figure("buckets in Redis", (double) buckets, "");
        return (double) (Long.parseLong(redis.info("used_memory")) - before) / buckets;
    }

    private static double heapMegabytes() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed() / 1e6;
    }
}
