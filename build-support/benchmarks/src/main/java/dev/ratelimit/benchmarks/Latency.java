package dev.ratelimit.benchmarks;

import dev.ratelimit.benchmarks.Load.Contender;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** The time of one check, beside the least that a round trip can take. */
final class Latency {

    private static final int INSTANCES = 20;
    private static final int KEYS = 10_000;
    private static final long HOT_COUNT = 100_000_000;
    // Checks that need no round trip would use up the other within the run.
    private static final String HOT_TOLERANT = "1000000000/2h";

    private Latency() {}

    static void oneThread() {
        try (RedisProcess redis = RedisProcess.start();
                Starter starter = new Starter(Starter.LASTING, Starter.on(redis));
                Rivals rivals = Rivals.small(redis.url())) {
            IntPredicate increments = rivals.increments(KEYS);
            List<Load.Result> results = Load.compare(
                    1,
                    new Contender("ratelimit", thread -> starter.admits(Load.anyOf(KEYS))),
                    new Contender("INCR", thread -> increments.test(Load.anyOf(KEYS))));
            Report.atMost(
                    "median, times INCR's",
                    results.get(0).micros(50) / results.get(1).micros(50),
                    1.4);
        }
    }

    /** Each instance has its own client and one thread. */
    static void hotKey() {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port())) {
            List<Starter> starters = Stream.generate(
                            () -> new Starter(HOT_COUNT + "/d", "ratelimit.redis.url=" + relay.url()))
                    .limit(INSTANCES)
                    .toList();
            List<Starter> tolerant = Starter.tolerant(INSTANCES, HOT_TOLERANT, "ratelimit.redis.url=" + relay.url());
            List<Rivals> rivals = Stream.generate(() -> Rivals.small(relay.url()))
                    .limit(INSTANCES)
                    .toList();
            List<IntPredicate> proxies = rivals.stream()
                    .map(each -> each.proxies("hot", 1, HOT_COUNT))
                    .toList();
            List<IntPredicate> increments =
                    rivals.stream().map(each -> each.increments(1)).toList();
            relay.delay(Duration.ofMillis(1));
            List<Load.Result> results = Load.compare(
                    INSTANCES,
                    new Contender(
                            "ratelimit", instance -> starters.get(instance).admits(0)),
                    new Contender(
                            "stock Bucket4j proxies",
                            instance -> proxies.get(instance).test(0)),
                    new Contender("INCR", instance -> increments.get(instance).test(0)),
                    new Contender(
                            "ratelimit, tolerance 5%",
                            instance -> tolerant.get(instance).admits(0)));
            Report.atLeast(
                    "times stock proxies",
                    results.get(0).perSecond() / results.get(1).perSecond(),
                    15);
            Report.atMost(
                    "p99, times INCR's",
                    results.get(0).micros(99) / results.get(2).micros(99),
                    1.5);
            Report.atLeast(
                    "with 5%, times INCR's rate",
                    results.get(3).perSecond() / results.get(2).perSecond(), 10);
            Report.atMost(
                    "with 5%, p99 in round trips",
                    results.get(3).micros(99) / results.get(2).micros(50), 1);
            starters.forEach(Starter::close);
            tolerant.forEach(Starter::close);
            rivals.forEach(Rivals::close);
        }
    }
}
