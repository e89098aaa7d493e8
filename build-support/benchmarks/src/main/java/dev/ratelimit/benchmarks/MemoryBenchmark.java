package dev.ratelimit.benchmarks;

import com.alibaba.csp.sentinel.EntryType;
import com.alibaba.csp.sentinel.SphU;
import com.alibaba.csp.sentinel.slots.block.BlockException;
import com.alibaba.csp.sentinel.slots.block.flow.param.ParamFlowRule;
import com.alibaba.csp.sentinel.slots.block.flow.param.ParamFlowRuleManager;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.LoadingCache;
import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import io.github.bucket4j.Bucket;
import io.github.resilience4j.ratelimiter.RateLimiterConfig;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Fork;
import org.openjdk.jmh.annotations.Measurement;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Warmup;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.RunResult;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.VerboseMode;

/** The memory store against the least that keyed Bucket4j buckets can cost, and two peers, over 10,000 keys. */
@State(Scope.Benchmark)
@BenchmarkMode(Mode.AverageTime)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
@Warmup(iterations = 6, time = 1)
@Measurement(iterations = 5, time = 1)
@Fork(2)
public class MemoryBenchmark {

    private static final int KEYS = 10_000;
    private static final long PER_DAY = 100_000;

    private final List<String> ids =
            IntStream.range(0, KEYS).mapToObj(key -> "client-" + key).toList();
    private final RateLimiter limiter = new Starter(PER_DAY + "/d").limiter();
    private final LoadingCache<String, Bucket> buckets = Caffeine.newBuilder()
            .maximumSize(100_000)
            .build(id -> Bucket.builder()
                    .addLimit(limit -> limit.capacity(PER_DAY).refillGreedy(PER_DAY, Duration.ofDays(1)))
                    .build());

    private final LoadingCache<String, io.github.resilience4j.ratelimiter.RateLimiter> resilience4j =
            Caffeine.newBuilder()
                    .maximumSize(100_000)
                    .build(id -> io.github.resilience4j.ratelimiter.RateLimiter.of(
                            id,
                            RateLimiterConfig.custom()
                                    .limitForPeriod((int) PER_DAY)
                                    .limitRefreshPeriod(Duration.ofDays(1))
                                    .timeoutDuration(Duration.ZERO)
                                    .build()));

    /** Apart, so that Sentinel's threads run only beside its own benchmark. */
    @State(Scope.Benchmark)
    public static class SentinelRule {

        @Setup
        public void load() {
            // Sentinel would write its logs to the home directory.
            System.setProperty("csp.sentinel.log.dir", "target/sentinel");
            ParamFlowRuleManager.loadRules(List.of(new ParamFlowRule("api")
                    .setParamIdx(0)
                    .setCount(PER_DAY)
                    .setDurationInSec(Duration.ofDays(1).toSeconds())));
        }
    }

    @Benchmark
    public Decision ratelimit() {
        return limiter.tryAcquire("api", Client.of(anyId()));
    }

    @Benchmark
    public boolean bare() {
        return buckets.get(anyId()).tryConsume(1);
    }

    @Benchmark
    public boolean resilience4j() {
        return resilience4j.get(anyId()).acquirePermission();
    }

    @Benchmark
    public void sentinel(SentinelRule loaded) throws BlockException {
        String id = anyId();
        SphU.entry("api", EntryType.IN, 1, id).exit(1, id);
    }

    /** The part of {@link #ratelimit} that keeps API keys out of the store. */
    @Benchmark
    public Key digest() {
        return Key.of(KeyValue.id(anyId()));
    }

    static void compare() throws RunnerException {
        Map<String, RunResult> runs = new Runner(new OptionsBuilder()
                        .include(MemoryBenchmark.class.getName())
                        .addProfiler(GCProfiler.class)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .run().stream()
                        .collect(Collectors.toMap(run -> run.getPrimaryResult().getLabel(), run -> run));
        double ours = report("ratelimit", runs.get("ratelimit"));
        report("  of which SHA-256 of the key", runs.get("digest"));
        double bare = report("Caffeine and tryConsume", runs.get("bare"));
        report("Caffeine and Resilience4j", runs.get("resilience4j"));
        report("Sentinel, by parameter", runs.get("sentinel"));
        Report.atMost("times the bare pair", ours / bare, 2.5);
    }

    /** Prints the time and the allocation of one check, and gives the time. */
    private static double report(String name, @Nullable RunResult run) {
        double nanos = Objects.requireNonNull(run).getPrimaryResult().getScore();
        double bytes = Objects.requireNonNull(run.getSecondaryResults().get("gc.alloc.rate.norm"))
                .getScore();
        Report.figure(name, nanos, "ns, " + Math.round(bytes) + " bytes allocated");
        return nanos;
    }

    private String anyId() {
        return ids.get(Load.anyOf(KEYS));
    }
}
