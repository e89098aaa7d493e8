package dev.ratelimit.benchmarks;

import com.zaxxer.hikari.HikariDataSource;
import dev.ratelimit.benchmarks.Load.Contender;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Wait;
import io.github.bucket4j.Bucket;
import io.github.bucket4j.BucketConfiguration;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.postgresql.Bucket4jPostgreSQL;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The PostgreSQL store, on a server with its default durability. */
final class OnPostgres {

    private static final int THREADS = 64;
    private static final int CONNECTIONS = 3;
    private static final List<Integer> POOL_SIZES = List.of(CONNECTIONS, 8, 16, 32, 64);
    private static final Duration TURN = Duration.ofSeconds(2);
    private static final int ROUNDS = 5;
    // Even one key never runs out.
    private static final long COUNT = 100_000_000;
    private static final String LIMIT = COUNT + "/d";

    private OnPostgres() {}

    static void compare() {
        compare(10_000, 5);
        compare(1, 10);
    }

    static void compare(int keys, double target) {
        System.out.printf(" %,d keys%n", keys);
        // Its buckets stay alive between checks, as the rivals' rows do.
        String limit = keys == 1 ? LIMIT : Starter.LASTING;
        try (PostgresProcess postgres = PostgresProcess.start("max_connections=200");
                RedisProcess redis = RedisProcess.start();
                Starter exact = new Starter(limit, postgres.settings());
                Starter onRedis = new Starter(limit, Starter.on(redis));
                Starter monthly = new Starter(COUNT + "/month", with(postgres, "ratelimit.postgres.key-prefix=month"));
                Starter tolerant = new Starter(
                        limit, with(postgres, "ratelimit.postgres.key-prefix=tolerant", "ratelimit.tolerance=5%"));
                Proxies same = new Proxies(postgres, keys, CONNECTIONS, true);
                Proxies hasty = new Proxies(postgres, keys, CONNECTIONS, false)) {
            Wait.until("the instance has counted itself", tolerant.bean(FleetSize.class)::isKnown);
            Map.Entry<Integer, Boolean> best = bestPool(postgres, keys);
            try (Proxies tuned = new Proxies(postgres, keys, best.getKey(), true)) {
                List<Load.Result> results = Load.compare(
                        THREADS,
                        TURN.dividedBy(2),
                        ROUNDS,
                        spread("ratelimit", keys, exact::admits),
                        same.contender(false),
                        same.contender(true),
                        tuned.contender(best.getValue()),
                        hasty.contender(true),
                        spread("ratelimit on Redis", keys, onRedis::admits),
                        spread("ratelimit, a month", keys, monthly::admits),
                        spread("ratelimit, tolerance 5%", keys, tolerant::admits));
                double[] rates =
                        results.stream().mapToDouble(Load.Result::perSecond).toArray();
                Report.atLeast("times the better, same connections", rates[0] / Math.max(rates[1], rates[2]), target);
                Report.figure("times the better at its best pool size", rates[0] / rates[3], "");
                Report.figure("percent of the rate on Redis", 100 * rates[0] / rates[5], "");
            }
        }
    }

    /** Each bucket is full again long before its key is back, so rows keep being swept and made anew. */
    static void steadyLoad() {
        try (PostgresProcess postgres = PostgresProcess.start("max_connections=100");
                Starter starter = new Starter("100/min", postgres.settings())) {
            List<Double> megabytes = new ArrayList<>();
            for (int minute = 1; minute <= 10; minute++) {
                Load.Result result =
                        Load.atRate(16, 1000, Duration.ofMinutes(1), thread -> starter.admits(Load.anyOf(100_000)));
                megabytes.add(postgres.number("SELECT pg_total_relation_size('ratelimit.ratelimit_buckets')") / 1e6);
                Report.figure(
                        "table and index after " + minute + " min",
                        megabytes.get(minute - 1),
                        "MB, %d rows, %d checks not counted"
                                .formatted(
                                        postgres.number("SELECT count(*) FROM ratelimit.ratelimit_buckets"),
                                        result.uncounted()));
            }
            Report.atMost(
                    "percent grown in the last three minutes", 100 * (megabytes.get(9) / megabytes.get(6) - 1), 5);
        }
    }

    /** The pool size at which Bucket4j is fastest, and whether that is with advisory locks. */
    private static Map.Entry<Integer, Boolean> bestPool(PostgresProcess postgres, int keys) {
        List<Map.Entry<Double, Map.Entry<Integer, Boolean>>> rates = new ArrayList<>();
        for (int size : POOL_SIZES) {
            try (Proxies proxies = new Proxies(postgres, keys, size, true)) {
                for (boolean advisory : List.of(false, true)) {
                    Load.Check check = proxies.contender(advisory).check();
                    // For the pool to fill.
                    Load.run(THREADS, TURN.dividedBy(4), check);
                    rates.add(Map.entry(Load.run(THREADS, TURN, check).perSecond(), Map.entry(size, advisory)));
                }
            }
        }
        return rates.stream()
                .max(Comparator.comparing(Map.Entry::getKey))
                .orElseThrow()
                .getValue();
    }

    private static String[] with(PostgresProcess postgres, String... more) {
        return Stream.of(postgres.settings(), more).flatMap(Stream::of).toArray(String[]::new);
    }

    private static Contender spread(String name, int keys, IntPredicate check) {
        return new Contender(name, thread -> check.test(Load.anyOf(keys)));
    }

    /** Bucket4j's two proxies for PostgreSQL on one Hikari pool. Each key's object is made once, beforehand. */
    private static final class Proxies implements AutoCloseable {

        private final HikariDataSource pool = new HikariDataSource();
        private final int keys;
        private final String name;

        Proxies(PostgresProcess postgres, int keys, int connections, boolean synchronous) {
            this.keys = keys;
            name = ", pool " + connections + (synchronous ? "" : ", async commit");
            postgres.sql(
                    "CREATE TABLE IF NOT EXISTS bucket (id bigint PRIMARY KEY, state bytea); GRANT ALL ON bucket TO PUBLIC");
            pool.setJdbcUrl(postgres.url());
            pool.setUsername(PostgresProcess.USER);
            pool.setPassword(PostgresProcess.PASSWORD);
            pool.setMaximumPoolSize(connections);
            pool.setConnectionInitSql("SET synchronous_commit = " + synchronous);
        }

        Contender contender(boolean advisory) {
            ProxyManager<Long> manager = advisory
                    ? Bucket4jPostgreSQL.advisoryLockBasedBuilder(pool).build()
                    : Bucket4jPostgreSQL.selectForUpdateBasedBuilder(pool).build();
            BucketConfiguration configuration = BucketConfiguration.builder()
                    .addLimit(limit -> limit.capacity(COUNT).refillGreedy(COUNT, Duration.ofDays(30)))
                    .build();
            List<Bucket> buckets = IntStream.range(0, keys)
                    .<Bucket>mapToObj(key -> manager.builder().build((long) key, () -> configuration))
                    .toList();
            return spread(
                    (advisory ? "advisory lock" : "select for update") + name,
                    keys,
                    key -> buckets.get(key).tryConsume(1));
        }

        @Override
        public void close() {
            pool.close();
        }
    }
}
