package dev.ratelimit.internal.store;

import static dev.ratelimit.internal.model.Algorithm.LEAKY_BUCKET;
import static dev.ratelimit.internal.model.Algorithm.SLIDING_COUNTER;
import static dev.ratelimit.internal.model.Algorithm.SLIDING_LOG;
import static dev.ratelimit.internal.model.Algorithm.TOKEN_BUCKET;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Buckets.Operation;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** The rest of the contract, for the stores that have all five algorithms, waiting and bans. */
public abstract class AllAlgorithmsContract extends BucketStoreContract {

    @ParameterizedTest
    @CsvSource({"FIXED_WINDOW, 10", "SLIDING_LOG, 5", "TOKEN_BUCKET, 6"})
    void arrivalsAroundAWindowsEdge(Algorithm algorithm, int expected) {
        BucketSpec spec = spec(algorithm, 5, 10_000);
        long start = clock.millis();
        long admitted = 0;
        for (int second : new int[] {8, 8, 9, 9, 9, 10, 10, 11, 11, 11}) {
            advance(start + second * 1000L - clock.millis());
            admitted += admitted(spec, 1);
        }

        assertThat(admitted).isEqualTo(expected);
    }

    @Test
    void slidingCounterWeighsTheLastWindow() {
        BucketSpec spec = spec(SLIDING_COUNTER, 50, MINUTE);
        take(spec, 42);
        advance(MINUTE + 15_000);
        take(spec, 18);

        // 42 * 0.75 + 18 is 49.5. The half shows in the wait: at 42 a minute it fades in 715 ms.
        assertThat(take(spec, 1)).extracting(Reading::fits, Reading::waitMillis).containsExactly(false, 715L);
        assertThat(left(spec(SLIDING_COUNTER, 100, MINUTE))).isEqualTo(50);
    }

    @Test
    void tokenBucketIsNginxWithNodelay() {
        assertThat(admitted(BucketSpec.of("rule", TOKEN_BUCKET, new Limit(5, 1000, 11)), 20))
                .isEqualTo(11);
    }

    @Test
    void leakyBucketIsNginxWithDelay() {
        BucketSpec spec = waiting(LEAKY_BUCKET, new Limit(5, 1000, 11), MINUTE);

        assertThat(turns(spec, 20))
                .containsExactly(0L, 200L, 400L, 600L, 800L, 1000L, 1200L, 1400L, 1600L, 1800L, 2000L);
    }

    @Test
    void leakyBucketRefusesWhatWouldWaitTooLong() {
        BucketSpec spec = waiting(LEAKY_BUCKET, new Limit(5, 1000, 11), 500);

        assertThat(turns(spec, 20)).containsExactly(0L, 200L, 400L);
        assertThat(take(spec, 1).waitMillis()).isEqualTo(100);
    }

    @Test
    void tokenBucketGivesLaterTurnsOnceItIsEmpty() {
        BucketSpec spec = waiting(TOKEN_BUCKET, new Limit(5, 1000, 2), 400);

        assertThat(turns(spec, 10)).containsExactly(0L, 0L, 200L, 400L);
    }

    @Test
    void slidingLogIsExactAtItsLargestCount() {
        BucketSpec spec = spec(SLIDING_LOG, Algorithm.LARGEST_LOG, HOUR);
        take(spec, 2500);
        advance(MINUTE);
        take(spec, 7500);

        assertThat(take(spec, 2500).waitMillis()).isEqualTo(HOUR - MINUTE);
        assertThat(take(spec, 2501).waitMillis()).isEqualTo(HOUR);
        advance(HOUR - MINUTE);
        assertThat(take(spec, 1).remaining()).isEqualTo(2499);
    }

    @Test
    void logGivesBackTheRefundedCallsTokensAndNoLaterOnes() {
        BucketSpec spec = spec(SLIDING_LOG, 10, MINUTE);
        take(spec, 5);
        advance(50_000);
        take(spec, 5);
        advance(5000);

        run(Operation.ADJUST, new Charge(owner, spec, -5, 0, 55_000));
        assertThat(take(spec, 5).fits()).isTrue();
        advance(5000);
        assertThat(take(spec, 1).waitMillis()).isEqualTo(50_000);
    }

    @Test
    void counterGivesBackToTheWindowThatWasCharged() {
        BucketSpec spec = spec(SLIDING_COUNTER, 10, MINUTE);
        take(spec, 4);
        advance(MINUTE + 45_000);
        take(spec, 9);

        run(Operation.ADJUST, new Charge(owner, spec, -4, 0, MINUTE + 45_000));
        assertThat(left(spec)).isEqualTo(1);
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.EXCLUDE,
            names = {"MONTH", "PERMITS"})
    void everyAlgorithmIsExactRefundsAndResets(Algorithm algorithm) {
        BucketSpec spec = waiting(algorithm, new Limit(20, HOUR, 20), algorithm == LEAKY_BUCKET ? HOUR : 0);

        assertThat(Parallel.run(100, 16, call -> take(spec, 1)))
                .filteredOn(Reading::fits)
                .hasSize(20);
        run(Operation.ADJUST, new Charge(owner, spec, -3));
        assertThat(admitted(spec, 5)).isEqualTo(3);
        run(Operation.RESET, new Charge(owner, spec, 0));
        assertThat(left(spec)).isEqualTo(20);
    }

    @Test
    void changingTheAlgorithmOverLiveKeysStartsAfresh() {
        for (Algorithm algorithm : Algorithm.FOR_RATES) {
            assertThat(admitted(spec(algorithm, 1, HOUR), 2)).isEqualTo(1);
        }
    }

    @Test
    void banOutlastsTheRefillAndIsNotExtended() {
        BucketSpec spec =
                new BucketSpec("rule", null, TOKEN_BUCKET, new Limit(1, MINUTE, 1), 0, HOUR, OnStoreFailure.LOCAL);
        take(spec, 1);

        assertThat(take(spec, 1).waitMillis()).isEqualTo(HOUR);
        advance(59 * MINUTE);
        assertThat(take(spec, 1)).isEqualTo(new Reading(Reading.Status.BANNED, 1, MINUTE, 0));
        advance(MINUTE);
        assertThat(take(spec, 1).fits()).isTrue();
    }

    @Test
    void peekStartsNoBanAndResetLiftsOne() {
        BucketSpec spec =
                new BucketSpec("rule", null, TOKEN_BUCKET, new Limit(1, MINUTE, 1), 0, HOUR, OnStoreFailure.LOCAL);
        take(spec, 1);
        run(Operation.PEEK, new Charge(owner, spec, 1));
        advance(MINUTE);
        assertThat(admitted(spec, 2)).isEqualTo(1);

        run(Operation.RESET, new Charge(owner, spec, 0));
        assertThat(take(spec, 1).fits()).isTrue();
    }

    private static BucketSpec waiting(Algorithm algorithm, Limit limit, long maxWaitMillis) {
        return new BucketSpec("rule", null, algorithm, limit, maxWaitMillis, 0, OnStoreFailure.LOCAL);
    }

    private List<Long> turns(BucketSpec spec, int tries) {
        return IntStream.range(0, tries)
                .mapToObj(i -> take(spec, 1))
                .filter(Reading::fits)
                .map(Reading::waitMillis)
                .toList();
    }

    @Test
    void monthRunsToItsEndAndCountsLargeSumsExactly() {
        BucketSpec month = BucketSpec.of("rule", TOKEN_BUCKET, Limit.perMonth(1_000_000_000_000_000L));
        long untilNovember = 21 * 24 * HOUR;
        advanceToOctober();
        advance(10 * 24 * HOUR);

        assertThat(take(month, 999_999_999_999_999L)).isEqualTo(new Reading(Reading.Status.FITS, 1, 0, untilNovember));
        assertThat(take(month, 2)).isEqualTo(new Reading(Reading.Status.EXHAUSTED, 1, untilNovember, untilNovember));
        assertThat(run(Operation.ADJUST, new Charge(owner, month, 4)).get(0).balance())
                .isEqualTo(-3);
        advance(untilNovember - 1);
        assertThat(take(month, 1).waitMillis()).isEqualTo(1);
        advance(1);
        assertThat(take(month, 1).resetMillis()).isEqualTo(30 * 24 * HOUR);
    }

    @Test
    void upgradeWithARenewalDateNearTheMonthsStartOnlyMovesItsEnd() {
        advanceToOctober();
        take(BucketSpec.of("rule", TOKEN_BUCKET, Limit.perMonth(10)), 10);
        BucketSpec upgraded = BucketSpec.of("rule", TOKEN_BUCKET, Limit.perMonth(50))
                .withMonths(Months.UTC.renewingFrom(Instant.parse("2026-01-02T00:00:00Z")));
        advance(48 * HOUR);

        assertThat(take(upgraded, 1)).isEqualTo(new Reading(Reading.Status.FITS, 39, 0, 30 * 24 * HOUR));
        assertThat(run(Operation.ADJUST, new Charge(owner, upgraded, -99))
                        .get(0)
                        .remaining())
                .isEqualTo(50);
    }

    @Test
    void eachPermitIsHeldOnceAndComesBackOnce() {
        BucketSpec two = BucketSpec.of("rule", TOKEN_BUCKET, Limit.concurrent(2));
        Charge first = Charge.forPermit(owner, two);
        run(Operation.TAKE, first);
        run(Operation.ADJUST, first);
        assertThat(run(Operation.TAKE, Charge.forPermit(owner, two)))
                .containsExactly(new Reading(Reading.Status.FITS, 0, 0, 1000));
        assertThat(run(Operation.TAKE, Charge.forPermit(owner, two)))
                .containsExactly(new Reading(Reading.Status.EXHAUSTED, 0, 1000, 1000));

        run(Operation.ADJUST, first.negated());
        run(Operation.ADJUST, first.negated());

        assertThat(left(two)).isEqualTo(1);
    }

    private void advanceToOctober() {
        int year = clock.instant().atZone(ZoneOffset.UTC).getYear() + 1;
        advance(Instant.parse(year + "-10-01T00:00:00Z").toEpochMilli() - clock.millis());
    }
}
