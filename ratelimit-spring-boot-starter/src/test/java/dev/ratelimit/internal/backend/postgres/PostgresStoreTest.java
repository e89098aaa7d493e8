package dev.ratelimit.internal.backend.postgres;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.fleet.FleetStore;
import dev.ratelimit.internal.fleet.Member;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.live.OverrideStore;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.SharedStoreContract;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.EncodedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.testing.PostgresProcess;
import java.math.BigDecimal;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Random;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("servers")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class PostgresStoreTest extends SharedStoreContract {

    private static final Duration PATIENT = Duration.ofMinutes(1);

    @AutoClose
    private final PostgresProcess postgres = PostgresProcess.start();

    private String prefix;
    private Background shared;

    static PostgresTarget target(int port, Duration timeout) {
        Properties login = new Properties();
        login.setProperty("user", PostgresProcess.USER);
        login.setProperty("password", PostgresProcess.PASSWORD);
        return new PostgresTarget(
                PostgresProcess.url(port), () -> (Properties) login.clone(), "ratelimit", true, timeout);
    }

    @Override
    protected Buckets open(Clock clock) {
        // One instance runs every test, so each gets keys of its own and a clock at the start of a window.
        advance(HOUR - Math.floorMod(clock.millis(), HOUR));
        prefix = "rl:" + UUID.randomUUID();
        shared = new Background(target(postgres.port(), PATIENT));
        return under(prefix);
    }

    @AfterEach
    void closeBackground() {
        shared.close();
    }

    @Test
    void answersAsTheMemoryStoreDoesOnRandomTimelines() {
        for (int seed = 0; seed < 7; seed++) {
            Random random = new Random(seed);
            MemoryStore memory = new MemoryStore(100, clock);
            Digest caller = someone();
            Algorithm algorithm = Algorithm.FOR_RATES.get(seed % 5);
            long period = seed < 5 ? 10_000 : 20 * 24 * HOUR;
            List<BucketSpec> plans = Stream.of(20, 50)
                    .map(count -> period == 10_000 ? new Limit(count, period, count) : Limit.perMonth(count))
                    .map(limit -> new BucketSpec(
                            "a", null, algorithm, limit, algorithm.isWindow() ? 0 : 900, 300, OnStoreFailure.LOCAL))
                    .toList();
            for (int step = 0; step < 100; step++) {
                advance(random.nextLong(period / 4));
                Operation operation = Operation.values()[random.nextInt(3) > 0 ? 0 : random.nextInt(4)];
                long tokens = random.nextInt(operation == Operation.ADJUST ? -12 : 0, 12);
                List<Charge> charges = List.of(new Charge(caller, plans.get(step / 7 % 2), tokens));
                List<Reading> expected = memory.run(operation, charges);
                List<Reading> readings = run(operation, charges.get(0));
                // Only memory remembers the limit of a bucket that is full, and with it the rate at which a debt is
                // paid.
                if (operation == Operation.ADJUST && !readings.equals(expected)) {
                    assertThat(readings.get(0).balance())
                            .isEqualTo(expected.get(0).balance());
                    memory.run(Operation.RESET, charges);
                    run(Operation.RESET, charges.get(0));
                } else {
                    assertThat(readings).as("seed %d, step %d", seed, step).isEqualTo(expected);
                }
            }
        }
    }

    @Test
    void instancesWithAnyMixOfKeysAreExactAndNeverDeadlock() {
        List<Digest> owners = Stream.generate(() -> someone()).limit(12).toList();
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 300, HOUR);
        try (Buckets second = under(prefix);
                Buckets third = under(prefix)) {
            List<Buckets> stores = List.of(store, second, third);
            List<List<Charge>> admitted = Parallel.run(1500, 24, call -> {
                List<Digest> some = new ArrayList<>(owners);
                Collections.shuffle(some, new Random(call));
                List<Charge> charges = some.subList(0, 1 + call % 5).stream()
                        .map(each -> new Charge(each, spec, 1))
                        .toList();
                return Reading.allFit(take(stores.get(call % 3), charges).join()) ? charges : List.<Charge>of();
            });

            for (Digest each : owners) {
                long spent = admitted.stream()
                        .flatMap(List::stream)
                        .filter(it -> it.owner().equals(each))
                        .count();
                assertThat(run(Operation.PEEK, new Charge(each, spec, 0)).get(0).balance())
                        .isNotNegative()
                        .isEqualTo(300 - spent);
            }
            assertThat(admitted).contains(List.of());
        }
        assertThat(postgres.log()).doesNotContain("deadlock");
    }

    @Test
    void clearingUnderLoadFailsNoCheckAndLeavesOtherPrefixes() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 300, HOUR);
        List<Digest> owners = Stream.generate(() -> someone()).limit(200).toList();
        try (Buckets other = under(prefix + ":x")) {
            take(other, List.of(new Charge(owner, spec, 1))).join();
            Parallel.run(1000, 8, call -> {
                if (call % 200 == 199) {
                    store.clear();
                }
                return run(Operation.TAKE, new Charge(owners.get(call % 200), spec, 1), new Charge(owner, spec, 1));
            });
            store.clear();

            assertThat(rows()).isEqualTo(1);
        }
    }

    @Test
    void callsThatQueueShareAFewTransactionsAndARefusalWritesNothing() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 500, HOUR);
        left(spec);
        long before = transactions();
        postgres.freeze();
        List<CompletableFuture<List<Reading>>> calls = IntStream.range(0, 1000)
                .mapToObj(i -> take(store, List.of(new Charge(owner, spec, 1))))
                .toList();
        postgres.thaw();

        assertThat(calls).filteredOn(call -> call.join().get(0).fits()).hasSize(500);
        long after = transactions();
        assertThat(after - before).isBetween(1L, 20L);
        String version = "SELECT xmin || ' ' || xmax FROM ratelimit.ratelimit_buckets WHERE key LIKE '" + prefix + "%'";
        List<String> written = postgres.sql(version);
        assertThat(admitted(spec, 5)).isZero();
        assertThat(postgres.sql(version)).isEqualTo(written);
    }

    @Test
    void halfOfAToleranceIsGrantedOnTop() {
        assertThat(admitted(spec(Algorithm.TOKEN_BUCKET, 40, HOUR).withTolerance(new BigDecimal("0.1")), 50))
                .isEqualTo(42);
    }

    @ParameterizedTest
    @ValueSource(ints = {2, 40})
    void anAllowanceTakesOverItsRulesMonthsOnce(int rules) {
        List<String> names = IntStream.range(0, rules).mapToObj(i -> "r" + i).toList();
        BucketSpec first = BucketSpec.of("r0", Algorithm.TOKEN_BUCKET, Limit.perMonth(10));
        take(first, 3);
        take(BucketSpec.of("r1", Algorithm.TOKEN_BUCKET, Limit.perMonth(10)), 4);
        BucketSpec allowance = first.asAllowanceOf(names);

        assertThat(admitted(allowance, 5)).isEqualTo(3);
        run(Operation.RESET, new Charge(owner, allowance, 0));
        assertThat(admitted(allowance, 11)).isEqualTo(10);
    }

    /** What this release writes, which every later one must read. */
    @Test
    void storedValuesKeepTheirFormat() {
        advance(Instant.parse("2090-03-10T00:00:00Z").toEpochMilli() - clock.millis());
        for (Algorithm algorithm : Algorithm.FOR_RATES) {
            take(spec(algorithm, 10, HOUR), 3);
        }
        take(BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.perMonth(10)), 3);
        run(
                Operation.TAKE,
                new Charge(
                        owner, BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.concurrent(2)), 1, 0, 0, false, 7));

        assertThat(String.join(
                        "\n",
                        postgres.sql(
                                "SELECT split_part(key, '}:', 2) || ' ' || expires_at || ' ' || encode(value, 'hex')"
                                        + " FROM ratelimit.ratelimit_buckets WHERE key LIKE '" + prefix
                                        + "%' ORDER BY key")))
                .isEqualTo(
                        """
                        rule:cc 3792787220000 00000000000000070000037313bc2620
                        rule:fw:3600000 3792790800000 %1$s010000000000000000000000000003%2$s
                        rule:lb:3600000 3792788280000 %1$s008000000000000000000000000003%2$s
                        rule:month 3794990400000 00000372e5629c00000003738507c000000000000000000300000000000000000000000000000000
                        rule:sc:3600000 3792794400000 0000037313bbd80000000000000000000000000000000003
                        rule:sl:3600000 3792790800000 80b0ef9db16e0000
                        rule:tb:3600000 3792788280000 %1$s008000000000000000000000000003%2$s""".formatted(
                                        "00000001000000010000000100000001000000000000000a000000000000000a0000034630b8a000000000000000000a",
                                        "000000010000000334a2afdd04a6000000000000000000070000000000000000000000010000000000000000"));
        assertThat(Transaction.lockOf("rl:shop:{abc}:api:month")).isEqualTo("rl:shop:{abc".hashCode());
    }

    @ParameterizedTest
    @EnumSource(Algorithm.class)
    void valuesThatAreNotOursAreReplaced(Algorithm algorithm) {
        Limit limit = algorithm == Algorithm.MONTH
                ? Limit.perMonth(1)
                : algorithm == Algorithm.PERMITS ? Limit.concurrent(1) : new Limit(1, HOUR, 1);
        BucketSpec spec = BucketSpec.of("rule", algorithm, limit);
        take(spec, 1);
        postgres.sql("UPDATE ratelimit.ratelimit_buckets SET value = '\\xffff' WHERE key LIKE '" + prefix + "%'");

        assertThat(admitted(spec, 2)).isEqualTo(1);
    }

    @Test
    void sweepDeletesWhatHasEndedOnEveryPageAndIsOneInstancesJob() throws InterruptedException {
        take(spec(Algorithm.TOKEN_BUCKET, 1, HOUR), 1);
        String ended = "SELECT '" + prefix + ":' || n, %s, 1 FROM generate_series(1, %d) n";
        postgres.sql("INSERT INTO ratelimit.ratelimit_buckets " + ended.formatted("repeat('x', 107)::bytea", 10_000));
        postgres.sql("INSERT INTO ratelimit.ratelimit_records " + ended.formatted("'', '', 0", 10));
        postgres.sql("UPDATE ratelimit.ratelimit_buckets SET expires_at = 1e15 WHERE key LIKE '" + prefix + ":{%'");

        try (Background background = new Background(target(postgres.port(), PATIENT));
                Sweeper sweeper = new Sweeper(background, () -> false)) {
            assertThat(sweeper.sweepUnlessDone()).isTrue();
            assertThat(sweeper.sweepUnlessDone()).isFalse();
        }
        assertThat(rows()).isEqualTo(1);
        assertThat(postgres.sql("SELECT key FROM ratelimit.ratelimit_records WHERE expires_at = 1"))
                .isEmpty();
    }

    @Test
    void instanceThatIsPausedWithTheLocksLosesThemAndStartsAgain() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 10, HOUR);
        List<Charge> charges = List.of(new Charge(owner, spec, 1));
        StoreKeys keys = new StoreKeys(prefix);
        AtomicBoolean first = new AtomicBoolean(true);
        try (Session paused = new Session(target(postgres.port(), Duration.ofSeconds(1)), Duration.ZERO, () -> {})) {
            paused.run(connected -> 0);
            paused.run(transaction -> {
                Batch batch = new Batch(transaction, Set.copyOf(EncodedBuckets.keysOf(charges, keys)), keys, clock);
                if (first.getAndSet(false)) {
                    assertThat(take(spec, 5).remaining()).isEqualTo(5);
                }
                batch.buckets().run(Operation.TAKE, charges);
                batch.write();
                return 0;
            });
        }
        assertThat(left(spec)).isEqualTo(4);
    }

    @Test
    void liveEntriesAreReadByChangeAndPutBackIfTheyAreLost() {
        try (Background background = new Background(target(postgres.port(), PATIENT))) {
            OverrideStore writer = new PostgresOverrides(background, Notices.NONE, prefix);
            OverrideStore reader = new PostgresOverrides(background, Notices.NONE, prefix);
            String first = writer.write("", Map.of("a", "1", "b", "1")).orElseThrow();
            assertThat(reader.read("").texts()).containsEntry("a", "1");
            String version = writer.write(first, Map.of("a", "", "c", "2")).orElseThrow();

            assertThat(writer.write(first, Map.of("late", "1"))).isEmpty();
            assertThat(reader.read(first))
                    .isEqualTo(new OverrideStore.Update(version, false, Map.of("a", "", "c", "2")));

            postgres.sql("DELETE FROM ratelimit.ratelimit_records WHERE key = '" + prefix + ":live'");
            assertThat(reader.read(version).version()).isEqualTo(version);
            assertThat(writer.read("").texts())
                    .containsEntry("b", "1")
                    .containsEntry("c", "2")
                    .doesNotContainKey("a");

            postgres.sql("DELETE FROM ratelimit.ratelimit_records WHERE key = '" + prefix + ":live'");
            String anew = writer.write("", Map.of("b", "new")).orElseThrow();
            assertThat(reader.read(version).texts()).containsEntry("b", "new").containsEntry("c", "2");
            String behind = writer.read(anew).version();
            version = behind;
            for (int i = 0; i < 110; i++) {
                version = writer.write(version, Map.of("n", "v" + i)).orElseThrow();
            }
            assertThat(reader.read(behind).texts().keySet())
                    .filteredOn(field -> field.startsWith("write:"))
                    .hasSize(100);
        }
    }

    @Test
    void fleetRecordsAreBoundedAndCountAReportOnce() {
        FleetStore fleet = new PostgresRecords(shared, prefix + ":fleet:");
        Member.Status status = new Member.Status("1", "up", false, "f", "", "", "", "");
        List<FleetStore.Increment> many = IntStream.rangeClosed(1, FleetStore.MOST_COUNTERS)
                .mapToObj(i -> new FleetStore.Increment("n" + i, i, i, "1\tone\tline"))
                .toList();
        FleetStore.Report flood = new FleetStore.Report(1, 7, many, many, many);
        List<FleetStore.Increment> more = List.of(new FleetStore.Increment("new", 1, 1, ""), many.get(0));
        assertThat(fleet.add("one", status, flood, HOUR)).isFalse();
        assertThat(fleet.announce("one", status).isNew()).isTrue();

        fleet.add("one", status, flood, HOUR);
        fleet.add("one", status, flood, HOUR);
        fleet.add("one", status, new FleetStore.Report(2, 7, more, List.of(), List.of()), HOUR);

        assertThat(fleet.counts(List.of(7L))).hasSize(FleetStore.MOST_COUNTERS).containsEntry("n1", 2L);
        assertThat(fleet.refusals(List.of(7L), "n1000")).isEmpty();
        assertThat(fleet.refusals(List.of(7L), "n1001")).containsExactly("1\tone\tline");
    }

    private long rows() {
        return postgres.number("SELECT count(*) FROM ratelimit.ratelimit_buckets WHERE key LIKE '" + prefix + "%'");
    }

    private long transactions() {
        return postgres.number("SELECT pg_snapshot_xmax(pg_current_snapshot())");
    }

    private static CompletableFuture<List<Reading>> take(Buckets on, List<Charge> charges) {
        return on.apply(Operation.TAKE, charges, new StoreDeadline());
    }

    private Buckets under(String keyPrefix) {
        return new PostgresStore(target(postgres.port(), PATIENT), shared, new StoreKeys(keyPrefix), clock);
    }
}
