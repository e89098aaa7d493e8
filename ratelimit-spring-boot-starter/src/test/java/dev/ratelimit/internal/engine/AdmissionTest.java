package dev.ratelimit.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets.Operation;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What the model in {@link EnginePropertiesTest} leaves out: reports, shadows, deposits, settling and the order of results. */
class AdmissionTest {

    private final Bench bench = new Bench(false);

    @BeforeEach
    void rules() {
        bench.rule("wide", "limit=9/day");
        bench.rule("tight", "limit=1/day");
        bench.rule("shadow", "limit=1/day", "shadow=true");
    }

    @Test
    void resultsKeepTheRulesOrderAndTheFewestRequestsLeftDecide() {
        Decision decision = bench.call(Ending.SUCCESS, bench.charge("wide", "", 1), bench.charge("tight", "ann", 1));

        assertThat(decision.rule()).isEqualTo("tight");
        assertThat(decision.results()).extracting(Decision::rule).containsExactly("wide", "tight");
    }

    @Test
    void floodOnACallersOwnBucketNeverHoldsASharedOnesTokens() {
        Bench cluster = new Bench(true);
        cluster.rule("everyone", "limit=9/day");
        cluster.rule("own", "limit=1/day");
        cluster.call(Ending.SUCCESS, cluster.charge("own", "ann", 1));

        cluster.call(Ending.SUCCESS, cluster.charge("everyone", "", 1), cluster.charge("own", "ann", 1));

        assertThat(cluster.store.asked).containsExactly(Operation.TAKE, Operation.TAKE, Operation.PEEK);
    }

    @Test
    void ruleThatFailsClosedRefusesWhenOnlyTheMasterWithTheCallersMonthIsAway() {
        Bench cluster = new Bench(true);
        cluster.rule("api", "limit=9/day, 100/month", "on-store-failure=closed");
        cluster.store.fails = charge -> charge.spec().isTally();
        RuleCharge byAddress = cluster.charge("api", "203.0.113.7", 1);
        RuleCharge.Doubt unknown = new RuleCharge.Doubt.Unknown(Key.of(KeyValue.id("ann")), false);

        Decision decision = cluster.call(
                Ending.SERVER_ERROR, byAddress.with(byAddress.limits().whileUnknown(), unknown));

        assertThat(decision.outcome()).isEqualTo(Decision.Outcome.UNAVAILABLE);
        assertThat(cluster.left("api", "203.0.113.7")).isEqualTo(9);
    }

    @Test
    void aFloodingUserTakesNothingFromTheirAccountOnACluster() {
        Bench cluster = new Bench(true);
        cluster.rule("org", "key=account", "limit=9/day");
        cluster.rule("user", "key=claim:sub", "limit=1/day");
        cluster.call(Ending.SUCCESS, cluster.charge("user", "ann", 1));

        cluster.call(Ending.SUCCESS, cluster.charge("org", "acme", 1), cluster.charge("user", "ann", 1));

        assertThat(cluster.store.asked).containsExactly(Operation.TAKE, Operation.TAKE, Operation.PEEK);
    }

    @Test
    void refusalIsReportedAtOnceAndAPassOnlyIfItWasActedOn() {
        bench.call(Ending.SUCCESS, bench.charge("tight", "ann", 1));
        bench.reported.clear();

        bench.call(
                Ending.SUCCESS,
                bench.charge("wide", "ann", 1),
                bench.charge("shadow", "ann", 1),
                bench.charge("tight", "ann", 1));
        Admission acted = bench.open();
        acted.admit(List.of(bench.charge("wide", "ann", 1), bench.charge("shadow", "ann", 1)));
        acted.commit();
        acted.admit(List.of(bench.charge("tight", "ann", 1)));
        acted.end(Ending.FAILURE);

        assertThat(bench.reported)
                .extracting(each -> each.rule() + " " + each.outcome())
                .containsExactly("tight REFUSED", "tight REFUSED", "wide ALLOWED", "shadow ALLOWED");
    }

    @Test
    void shadowRuleIsChargedOnceRefusesNothingAndIsSilentInAnOutage() {
        RuleCharge shadow = bench.charge("shadow", "ann", 1);
        assertThat(bench.call(Ending.SUCCESS, shadow, shadow)).isNull();
        bench.call(Ending.SUCCESS, shadow);
        bench.store.fails = any -> true;
        bench.call(Ending.SUCCESS, bench.charge("shadow", "bob", 1));

        assertThat(bench.reported).extracting(Decision::outcome).containsExactly(Outcome.ALLOWED, Outcome.WOULD_REFUSE);
    }

    @Test
    void depositIsKeptUnlessALaterStageChargesItsRule() {
        Admission passed = bench.open();
        passed.admitOnDeposit(bench.charge("tight", "address", 1));
        assertThat(bench.left("tight", "address")).isZero();
        passed.admit(List.of(bench.charge("tight", "ann", 1)));
        passed.end(Ending.SUCCESS);
        assertThat(bench.left("tight", "address")).isEqualTo(1);

        Admission turnedAway = bench.open();
        turnedAway.admitOnDeposit(bench.charge("tight", "address", 1));
        turnedAway.end(Ending.FAILURE);
        Admission next = bench.open();
        next.admitOnDeposit(bench.charge("tight", "address", 1));

        assertThat(next.refusal()).returns(Outcome.REFUSED, Decision::outcome);
    }

    @Test
    void stageAfterTheEndIsChargedAndKeepsNoPermit() {
        bench.rule("permit", "limit=1 concurrent");
        Admission ended = bench.open();
        ended.end(Ending.FAILURE);

        ended.admit(List.of(bench.charge("permit", "ann", 1), bench.charge("tight", "ann", 1)));

        assertThat(bench.left("tight", "ann")).isZero();
        assertThat(bench.call(Ending.SUCCESS, bench.charge("permit", "ann", 1)).allowed())
                .isTrue();
    }

    @Test
    void ruleThatCanNeverPassChargesNoOther() {
        assertThat(bench.call(Ending.SUCCESS, bench.charge("wide", "ann", 1), bench.charge("tight", "ann", 2))
                        .outcome())
                .isEqualTo(Outcome.COST_TOO_HIGH);
        assertThat(bench.store.asked).isEmpty();
    }

    @Test
    void settlingCountsOnceAndTakesBackTheStrikeToo() {
        bench.rule("login", "limit=2/day", "count=failures", "ban=1h");
        Decision first = bench.call(Ending.FAILURE, bench.charge("login", "ann", 2));
        first.settle(1);
        first.settle(0);
        bench.open().admit(List.of(bench.charge("login", "ann", 1)));

        assertThat(bench.call(Ending.FAILURE, bench.charge("login", "ann", 1)).outcome())
                .isEqualTo(Outcome.REFUSED);
        assertThat(bench.peek(bench.charge("login", "ann", 1)).outcome()).isEqualTo(Outcome.REFUSED);
    }

    @Test
    void refundNeverPaysForSomebodyElsesCall() {
        bench.rule("slow", "limit=2/min", "count=failures");
        Admission early = bench.open();
        early.admit(List.of(bench.charge("slow", "ann", 2)));
        bench.clock.advance(Duration.ofMinutes(1));
        bench.call(Ending.FAILURE, bench.charge("slow", "ann", 2));

        early.end(Ending.SUCCESS);

        assertThat(bench.left("slow", "ann")).isZero();
    }

    @Test
    void turnThatFindsNoPlaceToWaitIsRefusedAndRefundedWithoutABan() {
        bench.rule("queue", "limit=1/min", "max-wait=5min", "ban=1h");
        bench.call(Ending.SUCCESS, bench.charge("queue", "ann", 1));

        Decision refusal = bench.call(Ending.SUCCESS, bench.charge("queue", "ann", 1), bench.charge("wide", "ann", 1));

        assertThat(refusal)
                .returns(Outcome.REFUSED, Decision::outcome)
                .returns(Duration.ofMinutes(1), Decision::retryAfter);
        assertThat(bench.left("wide", "ann")).isEqualTo(9);
    }

    @Test
    void figuresAreThoseOfTheLimitWithTheFewestCallsLeft() {
        bench.rule("two", "limit=50/min, 8/h, 20/day");

        assertThat(bench.call(Ending.SUCCESS, bench.charge("two", "ann", 1), bench.charge("wide", "ann", 0)))
                .returns(8L, Decision::limit)
                .returns(7L, Decision::remaining)
                .returns(Duration.ofSeconds(450), Decision::resetAfter)
                .returns(false, Decision::degraded);
        assertThat(bench.call(Ending.SUCCESS, bench.charge("two", "bob", 4), bench.charge("wide", "bob", 1))
                        .rule())
                .isEqualTo("two");
        assertThat(bench.call(Ending.SUCCESS, bench.charge("two", "eve", 1), bench.charge("wide", "eve", 2))
                        .rule())
                .isEqualTo("wide");
    }

    @Test
    void settlingSeveralRulesSettlesEachAndAResetRefillsOne() {
        bench.rule("other", "limit=9/day");
        bench.call(Ending.SUCCESS, bench.charge("wide", "ann", 1), bench.charge("other", "ann", 1))
                .settle(4);
        bench.engine.reset(bench.charge("wide", "ann", 0));

        assertThat(List.of(bench.left("wide", "ann"), bench.left("other", "ann")))
                .containsExactly(9L, 5L);
    }

    @Test
    void resettingEverythingReachesEveryLayer() {
        RuleCharge tight = bench.charge("tight", "ann", 1);
        IntStream.range(0, 3).forEach(i -> bench.call(Ending.SUCCESS, tight));
        bench.engine.resetAll();
        assertThat(bench.left("tight", "ann")).isEqualTo(1);

        bench.store.fails = any -> true;
        assertThat(bench.call(Ending.SUCCESS, tight, bench.charge("wide", "ann", 1)))
                .returns(true, Decision::allowed)
                .returns(true, Decision::degraded);
    }

    @Test
    void refundIsWhatTimeHasNotGivenBack() {
        bench.rule("slow", "limit=6/min");
        Decision early = bench.call(Ending.SUCCESS, bench.charge("slow", "ann", 6));
        bench.clock.advance(Duration.ofSeconds(40));
        bench.call(Ending.SUCCESS, bench.charge("slow", "ann", 4));

        early.settle(0);

        assertThat(bench.left("slow", "ann")).isEqualTo(2);
    }

    @Test
    void blockRefundsAnEarlierStage() {
        Admission admission = bench.open();
        admission.admit(List.of(bench.charge("wide", "ann", 1)));
        admission.block(Key.SHARED);

        assertThat(admission.refusal())
                .returns(Outcome.BLOCKED, Decision::outcome)
                .returns(0L, Decision::remaining);
        assertThat(bench.left("wide", "ann")).isEqualTo(9);
    }

    @Test
    void peekSpendsNothingAndPassesOverRulesThatRefuseNothing() {
        bench.rule("off", "limit=0", "enabled=false");

        assertThat(Stream.of("tight", "tight", "shadow", "off")
                        .map(rule -> bench.open()
                                .peek(Key.SHARED, bench.charge(rule, "ann", 1))
                                .join()
                                .remaining()))
                .containsExactly(1L, 1L, Long.MAX_VALUE, Long.MAX_VALUE);
        assertThat(bench.call(Ending.SUCCESS, bench.charge("off", "ann", 1))).isNull();
    }

    @Test
    void shadowRuleEarnsStrikesAndWouldBan() {
        bench.rule("shadow", "count=failures", "ban=3d");
        RuleCharge shadow = bench.charge("shadow", "ann", 1);
        IntStream.range(0, 2).forEach(i -> bench.call(Ending.FAILURE, shadow));

        assertThat(bench.peek(shadow).outcome()).isEqualTo(Outcome.BANNED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void permitIsHeldForAsLongAsItsCallRunsWhoeverGaveIt(boolean storeIsAway) {
        bench.rule("one", "limit=1 concurrent");
        bench.store.fails = any -> storeIsAway;
        Admission running = bench.open();
        running.admit(List.of(bench.charge("one", "ann", 0)));
        bench.clock.advance(Duration.ofHours(1));
        bench.store.fails = any -> true;
        bench.engine.leases().renew();
        bench.store.fails = any -> storeIsAway;
        assertThat(bench.call(Ending.SUCCESS, bench.charge("one", "ann", 7)).outcome())
                .isEqualTo(Outcome.REFUSED);

        running.end(Ending.FAILURE);

        assertThat(bench.call(Ending.SUCCESS, bench.charge("one", "ann", 7)).allowed())
                .isTrue();
        bench.store.fails = any -> true;
        assertThat(bench.call(Ending.SUCCESS, bench.charge("one", "ann", 7)).allowed())
                .isTrue();
    }

    @Test
    void clusterGivesAPermitBackWhenAnotherOwnerRefuses() {
        Bench cluster = new Bench(true);
        cluster.rule("one", "limit=1 concurrent");
        cluster.rule("everyone", "limit=1/month");
        IntStream.range(0, 2)
                .forEach(i -> cluster.call(
                        Ending.SUCCESS, cluster.charge("one", "ann", 1), cluster.charge("everyone", "", 1)));

        assertThat(cluster.left("one", "ann")).isEqualTo(1);
    }

    @Test
    void permitThatNobodyCanReleaseAnyMoreComesBack() {
        bench.rule("one", "limit=1 concurrent");
        bench.open().admit(List.of(bench.charge("one", "ann", 1)));

        await().until(() -> {
            System.gc();
            bench.engine.leases().renew();
            return bench.left("one", "ann") == 1;
        });
    }
}
