package dev.ratelimit.internal.store.layers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.layers.SimulatedFleet.Instance;
import dev.ratelimit.testing.RedisProcess;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class WriteBehindTest {

    private static final BigDecimal TEN_PERCENT = new BigDecimal("0.1");
    private static final StoreException DOWN = new StoreException(StoreException.Kind.ERROR, "down").asUnapplied();

    private static RedisProcess redis;
    private static RedisLink link;

    private final SimulatedFleet fleet = new SimulatedFleet(link, 1).with(2);
    private final Instance first = fleet.get(0);
    private final Instance second = fleet.get(1);
    private final Charge daily = charge("a", perDay("daily", 1000).withTolerance(TEN_PERCENT));
    private final Charge monthly = charge("a", BucketSpec.of("monthly", Algorithm.TOKEN_BUCKET, Limit.perMonth(1000)));

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        link = Links.to(redis);
    }

    @AfterAll
    static void stop() {
        link.close();
        redis.close();
    }

    @Test
    void onlyTheFirstCallWaitsForRedisAndTheRestFollowWithinASecond() {
        assertThat(IntStream.range(0, 5).mapToLong(i -> first.take(daily).remaining()))
                .containsExactly(999L, 998L, 997L, 996L, 995L);
        assertThat(fleet.roundTrips).isOne();
        assertThat(fleet.stored(daily)).isOne();
        assertThat(first.ask(Operation.PEEK, daily).get(0).remaining()).isEqualTo(995);

        fleet.pass(1000);

        assertThat(fleet.stored(daily)).isEqualTo(5);
    }

    @Test
    void youngInstanceAndSmallLimitAreExact() {
        fleet.join();
        take(5, fleet.get(2), daily);
        take(5, first, charge("a", perDay("small", 30).withTolerance(TEN_PERCENT)));

        assertThat(fleet.roundTrips).isEqualTo(10);
    }

    @Test
    void refusalByAnExactRuleChargesNoTolerantOne() {
        Charge exact = charge("a", perDay("exact", 2));
        take(1, first, daily);

        assertThat(IntStream.range(0, 5).mapToObj(i -> Reading.allFit(first.ask(Operation.TAKE, daily, exact))))
                .containsExactly(true, true, false, false, false);

        fleet.pass(1000);
        assertThat(fleet.stored(daily)).isEqualTo(3);
    }

    @Test
    void refusalByOneTolerantRuleChargesNoOther() {
        Charge spent = charge("a", perDay("spent", 100).withTolerance(TEN_PERCENT));
        first.ask(Operation.TAKE, daily, spent);
        take(200, first, spent);

        assertThat(Reading.allFit(first.ask(Operation.TAKE, daily, spent))).isFalse();

        fleet.pass(1000);
        assertThat(fleet.stored(daily)).isOne();
    }

    @Test
    void shutdownSendsWhatIsUnsent() {
        take(10, first, daily);

        fleet.leave(first);

        assertThat(fleet.stored(daily)).isEqualTo(10);
    }

    @Test
    void resetDropsWhatIsUnsentHereAndIsSeenElsewhereWithinASecond() {
        take(1, second, daily);
        take(500, first, daily);
        fleet.pass(1000);
        assertThat(second.take(daily).remaining()).isEqualTo(498);
        take(5, first, daily);

        first.ask(Operation.RESET, daily);

        assertThat(first.take(daily).remaining()).isEqualTo(999);
        fleet.pass(1000);
        assertThat(second.take(daily).remaining()).isEqualTo(998);
    }

    @Test
    void anotherPlanIsAskedOfRedisAtOnce() {
        take(300, first, daily);

        assertThat(first.take(charge("a", perDay("daily", 100).withTolerance(TEN_PERCENT)))
                        .fits())
                .isFalse();
    }

    @Test
    void estimatesAreBoundedAndIdleOnesAreForgotten() {
        fleet.mostBuckets = 10;
        Instance small = fleet.with(1).get(2);

        IntStream.range(0, 50).forEach(i -> take(2, small, charge("caller " + i, daily.spec())));

        assertThat(small.buckets.estimates()).isEqualTo(10);
        fleet.pass(3000);
        assertThat(small.buckets.estimates()).isZero();
        assertThat(IntStream.range(0, 50).mapToLong(i -> fleet.stored(charge("caller " + i, daily.spec()))))
                .containsOnly(2L);
    }

    @Test
    void monthIsChargedOnceForWhatAnOutageAdmitted() {
        take(3, first, monthly);
        fleet.outage = DOWN;
        take(10, first, monthly);
        Reading taken = second.take(monthly);
        second.ask(Operation.ADJUST, monthly.correction(99, taken, 0));
        fleet.pass(60_000);

        fleet.outage = null;
        fleet.shareOfRepliesLost = 1;
        fleet.pass(10_000);

        assertThat(fleet.stored(monthly)).isEqualTo(113);
        assertThat(first.buckets.estimates()).isZero();
    }

    @Test
    void callThatMayHaveArrivedIsNotChargedAgainNorIsARefusalOrARate() {
        fleet.outage = StoreException.timeout();
        take(10, first, monthly);
        fleet.outage = DOWN;
        Charge once = charge("a", perDay("once", 1));
        IntStream.range(0, 5).forEach(i -> first.ask(Operation.TAKE, monthly, once));

        fleet.outage = null;
        fleet.pass(1000);

        assertThat(fleet.stored(monthly)).isOne();
        assertThat(fleet.stored(once)).isZero();
    }

    @Test
    void outageAcrossAMonthsEndChargesTheNewMonthOnlyWithItsOwn() {
        fleet.pass(Duration.ofDays(31).minusSeconds(10).toMillis());
        fleet.outage = DOWN;
        take(10, first, monthly);
        take(10, second, monthly);
        fleet.pass(20_000);
        take(3, first, monthly);

        fleet.outage = null;
        fleet.pass(1000);

        assertThat(fleet.stored(monthly)).isEqualTo(3);
    }

    @Test
    void tolerantMonthIsExactInItsLastSeconds() {
        Charge tolerant = charge("a", monthly.spec().withTolerance(TEN_PERCENT));
        fleet.pass(Duration.ofDays(31).minusSeconds(3 + 4).toMillis());

        take(5, first, tolerant);

        assertThat(fleet.stored(tolerant)).isEqualTo(5);
    }

    private static void take(int times, Instance instance, Charge charge) {
        IntStream.range(0, times).forEach(i -> instance.take(charge));
    }

    private static BucketSpec perDay(String rule, long capacity) {
        return BucketSpec.of(rule, Algorithm.TOKEN_BUCKET, new Limit(capacity, 86_400_000, capacity));
    }

    private static Charge charge(String owner, BucketSpec spec) {
        return new Charge(Key.of(KeyValue.id(owner)).digest(), spec, 1);
    }
}
