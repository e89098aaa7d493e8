package dev.ratelimit.internal.store;

import static dev.ratelimit.internal.model.Algorithm.FIXED_WINDOW;
import static dev.ratelimit.internal.model.Algorithm.TOKEN_BUCKET;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.testing.MutableClock;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What every store does. Time stands still unless a test moves it. */
public abstract class BucketStoreContract {

    protected static final long MINUTE = 60_000;
    protected static final long HOUR = 60 * MINUTE;

    protected final MutableClock clock = new MutableClock();
    protected final Digest owner = someone();
    protected Buckets store;

    protected abstract Buckets open(Clock clock);

    @BeforeEach
    void openStore() {
        store = open(clock);
    }

    @AfterEach
    void closeStore() {
        store.close();
    }

    @Test
    void admitsItsCapacityAndThenSaysHowLongToWait() {
        BucketSpec spec = BucketSpec.of("a", TOKEN_BUCKET, new Limit(5, HOUR, 10));

        assertThat(take(spec, 1)).isEqualTo(new Reading(Reading.Status.FITS, 9, 0, 12 * MINUTE));
        assertThat(admitted(spec, 11)).isEqualTo(9);
        assertThat(take(spec, 1)).isEqualTo(new Reading(Reading.Status.EXHAUSTED, 0, 12 * MINUTE, 2 * HOUR));
    }

    @Test
    void refusesUntilItsRetryTimeAndAdmitsAtIt() {
        BucketSpec spec = spec(TOKEN_BUCKET, 7, HOUR);
        take(spec, 7);

        advance(take(spec, 2).waitMillis() - 1);
        assertThat(take(spec, 2).waitMillis()).isEqualTo(1);
        advance(1);
        assertThat(take(spec, 2).fits()).isTrue();
    }

    @Test
    void refusedCallChargesNoOtherBucket() {
        Charge tight = new Charge(owner, BucketSpec.of("tight", TOKEN_BUCKET, new Limit(1, HOUR, 1)), 1);
        Charge loose = new Charge(owner, BucketSpec.of("loose", TOKEN_BUCKET, new Limit(10, HOUR, 10)), 1);

        assertThat(run(Operation.TAKE, loose, tight)).allMatch(Reading::fits);
        assertThat(run(Operation.TAKE, loose, tight))
                .extracting(Reading::remaining)
                .containsExactly(9L, 0L);
        assertThat(run(Operation.TAKE, tight, loose)).extracting(Reading::fits).containsExactly(false, true);
        assertThat(left(loose.spec())).isEqualTo(9);
    }

    @Test
    void ownersDoNotShareBuckets() {
        BucketSpec spec = spec(TOKEN_BUCKET, 1, HOUR);
        take(spec, 1);

        assertThat(run(Operation.TAKE, new Charge(someone(), spec, 1))).allMatch(Reading::fits);
    }

    @Test
    void concurrentCallsAreExact() {
        BucketSpec spec = spec(TOKEN_BUCKET, 60, HOUR);

        assertThat(Parallel.run(400, 32, call -> take(spec, 1)))
                .filteredOn(Reading::fits)
                .hasSize(60);
    }

    @Test
    void peekAndZeroCostSpendNothing() {
        BucketSpec spec = spec(TOKEN_BUCKET, 2, HOUR);

        assertThat(run(Operation.PEEK, new Charge(owner, spec, 2)))
                .containsExactly(new Reading(Reading.Status.FITS, 2, 0, 0));
        assertThat(take(spec, 0).remaining()).isEqualTo(2);
        take(spec, 2);
        assertThat(take(spec, 0).fits()).isTrue();
        assertThat(run(Operation.PEEK, new Charge(owner, spec, 1))).noneMatch(Reading::fits);
    }

    @Test
    void refundStopsAtTheCapacityAndDebtMustBeWaitedOff() {
        BucketSpec spec = spec(TOKEN_BUCKET, 60, HOUR);
        take(spec, 10);

        run(Operation.ADJUST, new Charge(owner, spec, -50));
        assertThat(left(spec)).isEqualTo(60);
        run(Operation.ADJUST, new Charge(owner, spec, 90));
        assertThat(take(spec, 1).waitMillis()).isEqualTo(31 * MINUTE);
    }

    @Test
    void whatWasSpentStaysSpentWhenTheLimitChanges() {
        take(spec(TOKEN_BUCKET, 60, HOUR), 60);

        assertThat(take(spec(TOKEN_BUCKET, 600, HOUR), 1).remaining()).isEqualTo(539);
        assertThat(take(spec(TOKEN_BUCKET, 61, HOUR), 1).fits()).isFalse();
        assertThat(take(spec(TOKEN_BUCKET, 70, HOUR), 1).remaining()).isEqualTo(8);
    }

    @Test
    void alternatingLimitsMintsNothing() {
        List<BucketSpec> plans = List.of(spec(TOKEN_BUCKET, 6, HOUR), spec(TOKEN_BUCKET, 60, HOUR));

        assertThat(IntStream.range(0, 200).filter(i -> take(plans.get(i % 2), 1).fits()))
                .hasSize(60);
    }

    @Test
    void clockThatGoesBackAddsAndTakesNothing() {
        BucketSpec spec = spec(TOKEN_BUCKET, 10, HOUR);
        take(spec, 5);

        advance(-HOUR);
        assertThat(take(spec, 1).remaining()).isEqualTo(4);
        advance(HOUR);
        assertThat(left(spec)).isEqualTo(4);
    }

    @Test
    void fixedWindowIsAlignedToTheClock() {
        BucketSpec spec = spec(FIXED_WINDOW, 5, HOUR);
        advance(50 * MINUTE);

        assertThat(admitted(spec, 6)).isEqualTo(5);
        assertThat(take(spec, 1).waitMillis()).isEqualTo(10 * MINUTE);
        advance(10 * MINUTE);
        assertThat(admitted(spec, 6)).isEqualTo(5);
    }

    @Test
    void resetAndClearRefill() {
        BucketSpec spec = spec(TOKEN_BUCKET, 3, HOUR);
        take(spec, 3);
        run(Operation.RESET, new Charge(owner, spec, 0));
        assertThat(admitted(spec, 4)).isEqualTo(3);

        store.clear();
        assertThat(admitted(spec, 4)).isEqualTo(3);
    }

    protected static Digest someone() {
        return Key.of(KeyValue.id(UUID.randomUUID().toString())).digest();
    }

    protected static BucketSpec spec(Algorithm algorithm, long count, long periodMillis) {
        return BucketSpec.of("rule", algorithm, new Limit(count, periodMillis, count));
    }

    protected List<Reading> run(Operation operation, Charge... charges) {
        return store.await(operation, List.of(charges));
    }

    protected Reading take(BucketSpec spec, long tokens) {
        return run(Operation.TAKE, new Charge(owner, spec, tokens)).get(0);
    }

    protected long left(BucketSpec spec) {
        return run(Operation.PEEK, new Charge(owner, spec, 0)).get(0).remaining();
    }

    protected long admitted(BucketSpec spec, int tries) {
        return IntStream.range(0, tries).filter(i -> take(spec, 1).fits()).count();
    }

    protected void advance(long millis) {
        clock.advance(Duration.ofMillis(millis));
    }
}
