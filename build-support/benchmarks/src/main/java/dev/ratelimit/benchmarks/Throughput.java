package dev.ratelimit.benchmarks;

import dev.ratelimit.Client;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.benchmarks.Load.Contender;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Checks a second, from 64 threads over 10,000 keys. */
final class Throughput {

    private static final int THREADS = 64;
    private static final int KEYS = 10_000;
    private static final long COUNT = Starter.LASTING_COUNT;
    private static final long GLOBAL_PER_DAY = 100_000_000;
    private static final String LIMIT = Starter.LASTING;

    private Throughput() {}

    static void oneRule() {
        try (RedisProcess redis = RedisProcess.start();
                Starter starter = new Starter(LIMIT, Starter.on(redis));
                Starter tolerant = Starter.tolerant(1, LIMIT, Starter.on(redis)).get(0);
                Rivals rivals = Rivals.on(redis.url())) {
            Contender exact = spread("ratelimit", starter::admits);
            Contender fivePercent = spread("ratelimit, tolerance 5%", tolerant::admits);
            List<Load.Result> results = Load.compare(
                    THREADS,
                    exact,
                    spread("stock Bucket4j proxies", rivals.proxies("api", KEYS, COUNT)),
                    spread("RRateLimiter", rivals.rateLimiters(KEYS, COUNT)),
                    fivePercent,
                    spread("Bucket4j delaying", rivals.delayingProxies("delaying", KEYS, COUNT, COUNT / 20)));
            Report.atLeast("times stock proxies", ratio(results, 1), 6);
            Report.atLeast("times RRateLimiter", ratio(results, 2), 2.5);
            Report.atLeast(
                    "with 5%, times stock proxies",
                    results.get(3).perSecond() / results.get(1).perSecond(), 20);
            Report.figure("script calls per 100 checks", 100 * scriptCallsPerCheck(redis, exact), "");
            Report.atMost("with 5%, script calls per 100 checks", 100 * scriptCallsPerCheck(redis, fivePercent), 2);
        }
    }

    /** The bean checks one rule a call, so three at once go through an annotated method, on the same engine and guard. */
    static void threeRules() {
        try (RedisProcess redis = RedisProcess.start();
                Starter starter = new Starter(ThreeRules.class, LIMIT, Starter.on(redis));
                Rivals rivals = Rivals.on(redis.url())) {
            ThreeRules method = starter.bean(ThreeRules.class);
            IntPredicate first = rivals.proxies("first", KEYS, COUNT);
            IntPredicate second = rivals.proxies("second", KEYS, COUNT);
            IntPredicate global = rivals.proxies("global", 1, GLOBAL_PER_DAY);
            List<Load.Result> results = Load.compare(
                    THREADS,
                    spread("ratelimit", key -> method.call("client-" + key)),
                    spread("stock Bucket4j proxies", key -> first.test(key) && second.test(key) && global.test(0)));
            Report.figure(
                    "results decided without Redis",
                    (double) starter.bean(DecisionCounters.class).fallbacks(),
                    "");
            Report.atLeast("times stock proxies", ratio(results, 1), 7);
        }
    }

    /** A minute and a month for each customer, who has a cached subscription and a renewal date, beside one limit. */
    static void paidApi() {
        try (RedisProcess own = RedisProcess.start();
                RedisProcess other = RedisProcess.start();
                Starter paid = new Starter(
                        Accounts.class,
                        "0/min",
                        Starter.on(own),
                        "ratelimit.rules.api.plans.paid=10,000/min, 5,000,000/month");
                Starter plain = new Starter(LIMIT, Starter.on(other))) {
            IntStream.range(0, KEYS).forEach(paid::admits);
            List<Load.Result> results = Load.compare(
                    THREADS, spread("a minute and a month", paid::admits), spread("one limit", plain::admits));
            Report.atLeast("percent of the one-limit rate", 100 * ratio(results, 1), 80);
        }
    }

    static void cluster() {
        try (RedisCluster cluster = RedisCluster.start();
                Starter starter = new Starter(LIMIT, "spring.data.redis.cluster.nodes=" + cluster.nodes());
                Rivals rivals = Rivals.on(cluster)) {
            List<Load.Result> results = Load.compare(
                    THREADS,
                    spread("ratelimit", starter::admits),
                    spread("stock Bucket4j proxies", rivals.proxies("api", KEYS, COUNT)));
            Report.atLeast("times stock proxies", ratio(results, 1), 4);
        }
    }

    /** One client on the free plan's limit, which it has used up. */
    static void flood() {
        try (RedisProcess redis = RedisProcess.start();
                Starter starter = new Starter("60/min", Starter.on(redis))) {
            Load.Check refused = thread ->
                    !starter.limiter().tryAcquire("api", Client.of("flooder")).allowed();
            Load.Result result = Load.run(8, Duration.ofSeconds(10), refused);
            long refusals = result.nanos().getTotalCount() - result.uncounted();
            // Every script call reads its keys once, and can hold a check from each of the eight threads.
            long reached = 8 * redis.calls("mget");
            Report.figure("refusals", result.perSecond(), "a second");
            Report.figure("script calls in 10 s", (double) redis.calls("mget"), "");
            Report.atLeast("percent that never reached Redis", 100 - 100.0 * reached / refusals, 99);
        }
    }

    private static double scriptCallsPerCheck(RedisProcess redis, Contender contender) {
        long before = redis.calls("evalsha");
        Load.Result result = Load.run(THREADS, Duration.ofSeconds(5), contender.check());
        return (double) (redis.calls("evalsha") - before) / result.nanos().getTotalCount();
    }

    private static Contender spread(String name, IntPredicate check) {
        return new Contender(name, thread -> check.test(Load.anyOf(KEYS)));
    }

    private static double ratio(List<Load.Result> results, int rival) {
        return results.get(0).perSecond() / results.get(rival).perSecond();
    }

    static class Accounts implements SubscriptionLookup {
        @Override
        public Optional<Subscription> find(String id) {
            Instant signedUp =
                    Instant.parse("2025-01-01T00:00:00Z").plusSeconds(Math.floorMod(id.hashCode(), 31 * 86_400));
            return Optional.of(Subscription.of("paid").renewingFrom(signedUp));
        }
    }

    static class ThreeRules {
        @RateLimited(value = "first", limit = LIMIT, key = "#client")
        @RateLimited(value = "second", limit = LIMIT, key = "#client")
        @RateLimited(value = "global", limit = GLOBAL_PER_DAY + "/d", key = "global")
        boolean call(String client) {
            return true;
        }
    }
}
