package dev.ratelimit.internal.fleet;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.caller.Call.KnownKeys;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Refusals;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class ReportingTest {

    private static final String INSTANCES = "shop:fleet{1}:instances";
    private static final RedisProcess REDIS = RedisProcess.start();
    private static final RedisLink LINK = Links.to(REDIS);

    private final MutableClock clock = new MutableClock();
    private final Node one = new Node("one", LINK, clock);
    private final Node two = new Node("two", LINK, clock);

    @BeforeEach
    void empty() {
        REDIS.command("FLUSHALL");
    }

    @AfterAll
    static void stop() {
        LINK.close();
        REDIS.close();
    }

    @Test
    void aMillionRefusedKeysStayWithinTheBoundsAndPushOutNoHeavyOffender() {
        one.refuse("early", 50);
        for (int i = 0; i < 1_000_000; i++) {
            one.refuse("flood" + i, 1);
            if (i % 1000 == 0 && i >= 500_000) {
                one.refuse("late", 1);
            }
            if (i % 20_000 == 0) {
                one.live(1);
            }
        }
        one.live(1);

        assertThat(two.fleet.mostRefused(2, "").value())
                .extracting(row -> Map.entry(row.getKey().key(), row.getValue()))
                .containsExactly(
                        Map.entry(Node.key("late").digest(), 500L),
                        Map.entry(Node.key("early").digest(), 50L));
        assertThat(two.refusalsOf("early")).isEqualTo(50);
        assertThat(two.refusedRequests()).isEqualTo(1_000_550);
        Period period = one.recorder.periods().get(0);
        assertThat(period.offenders().all()).hasSizeLessThanOrEqualTo(4000);
        assertThat(period.clients().all()).hasSizeLessThanOrEqualTo(4000);
        assertThat(REDIS.command("HLEN", "shop:fleet{1}:refusals:" + period.number()))
                .isEqualTo(4000L);
        assertThat(keys().stream()
                        .mapToLong(key -> number("MEMORY", "USAGE", key, "SAMPLES", "0"))
                        .sum())
                .isLessThan(2_500_000);
    }

    @Test
    void aSteadyOffenderGetsInAmongOlderKeysThatHaveHigherCounts() {
        IntStream.range(0, 6000).forEach(i -> two.refuse("old" + i, 5));
        two.live(20);
        IntStream.range(0, 6000).forEach(i -> two.refuse("older" + i, 5));
        two.live(20);
        IntStream.range(0, 4000).forEach(i -> one.refuse("own" + i, 5));
        for (int i = 0; i < 40_000; i++) {
            one.refuse("flood" + i, 1);
            if (i % 500 == 0) {
                one.refuse("steady", 1);
                one.live(1);
            }
        }

        assertThat(two.fleet.mostRefused(1, "").value().get(0).getKey().key())
                .isEqualTo(Node.key("steady").digest());
    }

    @Test
    void recordsLastAnHourAndThenGo() {
        one.refuse("ann", 3);
        one.live(1);
        assertThat(keys())
                .hasSize(5)
                .allSatisfy(key -> assertThat(Duration.ofMillis(number("PTTL", key)))
                        .isBetween(Duration.ofMinutes(59), Duration.ofMinutes(80)));

        clock.advance(Duration.ofHours(1));
        assertThat(two.refusalsOf("ann")).isEqualTo(3);
        assertThat(two.refusedRequests()).isEqualTo(3);
        assertThat(one.recorder.periods()).hasSize(1);

        clock.advance(Duration.ofMinutes(10));
        assertThat(two.refusalsOf("ann")).isZero();
        assertThat(two.fleet.mostRefused(1, "").value()).isEmpty();
        assertThat(one.recorder.periods()).isEmpty();
    }

    @Test
    void aClientKeepsItsLatestTwentyRows() {
        for (int i = 0; i < 50; i++) {
            Node node = i % 2 == 0 ? one : two;
            node.recorder.refused(Refusals.of(Node.key("ann")), route("/" + i));
            node.live(1);
            clock.advance(Duration.ofMillis(1));
        }

        assertThat(one.fleet.refusals(Node.key("ann").digest()).value())
                .extracting(refusal -> refusal.cause().route())
                .hasSize(20)
                .startsWith("/49")
                .endsWith("/30");
        assertThat(one.recorder.refusals(
                        Period.keptAt(clock.millis()), Node.key("ann").digest().handle()))
                .hasSize(20);
    }

    @Test
    void anIdleInstanceSendsFourScriptsAMinute() {
        one.refuse("ann", 1);
        one.live(10);
        long before = REDIS.calls("evalsha");

        one.live(60);

        assertThat(REDIS.calls("evalsha") - before).isEqualTo(4);
    }

    @Test
    void aReportThatIsSentAgainCountsOnce() {
        one.live(1);
        one.refuse("ann", 3);
        FleetStore.Report report = one.recorder.periods().get(0).takeReport(1);

        one.records.add("one", Node.STATUS, report, 60_000);
        one.records.add("one", Node.STATUS, report, 60_000);

        assertThat(two.refusedRequests()).isEqualTo(3);
    }

    @Test
    void whatRedisMissedOrLostIsSentAgain() {
        one.refuse("ann", 3);
        one.live(1);
        one.reachable.set(false);
        one.refuse("ann", 2);
        one.live(1);
        assertThat(one.fleet.overview().problem()).isEqualTo("Redis is not available");
        assertThat(one.refusalsOf("ann")).isEqualTo(5);
        assertThat(two.refusalsOf("ann")).isEqualTo(3);

        one.reachable.set(true);
        one.live(1);
        assertThat(two.refusedRequests()).isEqualTo(5);

        REDIS.command("FLUSHALL");
        one.refuse("ann", 1);
        one.live(1);
        assertThat(two.refusedRequests()).isEqualTo(6);
        assertThat(two.refusalsOf("ann")).isEqualTo(6);
    }

    @Test
    void failuresBeforeAnOutageDoNotDelayTheFirstReportAfterIt() {
        REDIS.command("SET", INSTANCES, "not a hash");
        one.live(4);
        assertThat(one.fleet.overview().problem()).contains("cannot report");
        one.reachable.set(false);
        one.live(1);

        REDIS.command("FLUSHALL");
        one.reachable.set(true);
        one.live(1);

        assertThat(one.fleet.overview().shared()).isTrue();
    }

    @Test
    void aYoungInstanceDoesNotBelieveThatItIsAlone() {
        one.live(1);
        assertThat(one.fleetSize.isKnown()).isFalse();
        two.live(1);
        one.live(3);
        assertThat(one.fleetSize.isKnown()).isTrue();
        assertThat(one.fleetSize.lastSeen()).isEqualTo(2);

        REDIS.command("FLUSHALL");
        one.refuse("ann", 1);
        one.live(1);
        assertThat(one.fleetSize.isKnown()).isFalse();
        assertThat(one.fleetSize.lastSeen()).isEqualTo(2);
    }

    @Test
    void aDeadInstanceFallsSilentAndThenLeavesTheList() {
        two.live(1);
        lastSeenAgo("two", Duration.ofSeconds(40));
        one.live(5);
        assertThat(one.fleetSize.lastSeen()).isEqualTo(1);
        assertThat(one.fleet.overview().value().members())
                .extracting(Member::isSilent)
                .containsExactly(false, true);

        lastSeenAgo("two", Duration.ofMinutes(6));
        assertThat(one.fleet.overview().value().members()).hasSize(1);
    }

    @Test
    void instancesThatKeepCrashingDoNotGrowTheList() {
        IntStream.range(0, 1100).forEach(i -> lastSeenAgo("crashed" + i, Duration.ofSeconds(60 + i)));

        one.live(1);

        assertThat(number("HLEN", INSTANCES)).isEqualTo(1000);
        assertThat(number("HEXISTS", INSTANCES, "crashed0")).isEqualTo(1);
    }

    @Test
    void unreadableRecordsLeaveThisInstancesOwn() {
        one.refuse("ann", 2);
        one.live(1);
        REDIS.command("HSET", INSTANCES, "junk", "junk");

        assertThat(one.fleet.overview().problem()).contains("cannot read");
        assertThat(one.refusedRequests()).isEqualTo(2);

        one.live(5);
        assertThat(one.fleet.overview().shared()).isTrue();
    }

    @Test
    void aSixthOfSixtyIsTen() {
        one.fleetSize.counted(6, true);

        assertThat(new Limit(60, 1000, 60).scaled(one.fleetSize.share()).count())
                .isEqualTo(10);
    }

    @Test
    void worksOnACluster() {
        try (RedisCluster cluster = RedisCluster.start();
                RedisLink link = Links.to(cluster)) {
            Node first = new Node("first", link, clock);
            Node second = new Node("second", link, clock);
            first.refuse("ann", 2);
            first.live(1);
            second.refuse("ann", 1);
            second.live(1);

            assertThat(first.refusalsOf("ann")).isEqualTo(3);
            assertThat(first.refusedRequests()).isEqualTo(3);
            assertThat(first.fleet.mostRefused(1, "").value().get(0).getValue()).isEqualTo(3);
        }
    }

    private static void lastSeenAgo(String id, Duration ago) {
        REDIS.command(
                "HSET", INSTANCES, id, (System.currentTimeMillis() - ago.toMillis()) + "\t0\t" + Node.STATUS.line());
    }

    private static List<String> keys() {
        return ((List<?>) Objects.requireNonNull(REDIS.command("KEYS", "*")))
                .stream().map(String::valueOf).toList();
    }

    private static long number(String... command) {
        return (Long) Objects.requireNonNull(REDIS.command(command));
    }

    private static Origin route(String pattern) {
        return new Origin(KnownKeys.NONE, "", Map.of(), pattern);
    }
}
