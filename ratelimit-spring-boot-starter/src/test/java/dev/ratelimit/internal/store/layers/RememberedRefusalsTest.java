package dev.ratelimit.internal.store.layers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.FlakyStore;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.testing.MutableClock;
import java.math.BigDecimal;
import java.time.Clock;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class RememberedRefusalsTest {

    private static final Limit LIMIT = new Limit(5, 60_000, 5);
    private static final BucketSpec SPEC = BucketSpec.of("api", Algorithm.TOKEN_BUCKET, LIMIT);
    private static final Digest ALICE = owner("alice");
    private static final List<Charge> CHARGES = List.of(new Charge(ALICE, SPEC, 2));

    // System.nanoTime may be negative.
    private long nanos = -TimeUnit.MILLISECONDS.toNanos(500);
    private final RememberedRefusals cache =
            new RememberedRefusals(new MemoryStore(1, Clock.systemUTC()), 100, () -> nanos);

    @Test
    void repeatsARefusalWithItsTimesCountedDown() {
        cache.remember(CHARGES, refusal(12_000), nanos);
        advance(300);

        assertThat(find(CHARGES)).containsExactly(new Reading(Reading.Status.EXHAUSTED, 1, 11_700, 59_700));
    }

    @Test
    void lastsAtMostASecond() {
        cache.remember(CHARGES, refusal(12_000), nanos);

        advance(998);
        assertThat(find(CHARGES)).isNotNull();
        advance(2);
        assertThat(find(CHARGES)).isNull();
    }

    @Test
    void neverOutlastsTheRetryTimeHoweverLateTheAnswerCame() {
        long askedAt = nanos;
        advance(150);
        cache.remember(CHARGES, refusal(200), askedAt);

        advance(48);
        assertThat(find(CHARGES)).isNotNull();
        advance(2);
        assertThat(find(CHARGES)).isNull();
    }

    @Test
    void anotherCostLimitOrOwnerMissesIt() {
        BucketSpec larger = BucketSpec.of("api", Algorithm.TOKEN_BUCKET, new Limit(50, 60_000, 50));
        cache.remember(CHARGES, refusal(12_000), nanos);

        assertThat(find(List.of(new Charge(ALICE, SPEC, 1)))).isNull();
        assertThat(find(List.of(new Charge(ALICE, larger, 2)))).isNull();
        assertThat(find(List.of(new Charge(owner("bob"), SPEC, 2)))).isNull();
        assertThat(find(CHARGES)).isNotNull();
    }

    @Test
    void onlyItsOwnersRefundVoidsIt() {
        cache.remember(CHARGES, refusal(12_000), nanos);
        advance(1);

        cache.forget(List.of(new Charge(owner("bob"), SPEC, -1)));
        assertThat(find(CHARGES)).isNotNull();
        cache.forget(List.of(new Charge(ALICE, SPEC, -1)));
        assertThat(find(CHARGES)).isNull();
    }

    @Test
    void refundVoidsARefusalThatWasStillOnItsWay() {
        long askedAt = nanos;
        advance(1);
        cache.forget(CHARGES);
        advance(1);
        cache.remember(CHARGES, refusal(12_000), askedAt);
        assertThat(find(CHARGES)).isNull();

        cache.remember(CHARGES, refusal(12_000), nanos);
        assertThat(find(CHARGES)).isNotNull();
    }

    @Test
    void refusalThatStartedABanIsRepeatedAsTheBan() {
        BucketSpec banning =
                new BucketSpec("api", null, Algorithm.TOKEN_BUCKET, LIMIT, 0, 30_000, OnStoreFailure.LOCAL);
        List<Charge> charges = List.of(new Charge(ALICE, banning, 1));
        cache.remember(charges, refusal(30_000), nanos);

        assertThat(find(charges)).extracting(Reading::status).containsExactly(Reading.Status.BANNED);
    }

    @Test
    void holdsNoMoreThanItsSize() {
        List<List<Charge>> many = IntStream.range(0, 1000)
                .mapToObj(number -> List.of(new Charge(owner("client" + number), SPEC, 1)))
                .toList();
        many.forEach(charges -> cache.remember(charges, refusal(12_000), nanos));

        assertThat(many).filteredOn(charges -> find(charges) != null).hasSizeBetween(1, 100);
    }

    private List<Reading> find(List<Charge> charges) {
        return cache.find(charges, nanos);
    }

    private void advance(long millis) {
        nanos += TimeUnit.MILLISECONDS.toNanos(millis);
    }

    private static List<Reading> refusal(long waitMillis) {
        return List.of(new Reading(Reading.Status.EXHAUSTED, 1, waitMillis, 60_000));
    }

    private static Digest owner(String id) {
        return Key.of(KeyValue.id(id)).digest();
    }

    @Test
    void asALayerItRepeatsOnlyTheStoresOwnRefusalsAndOnlyUntilARefund() {
        MutableClock clock = new MutableClock();
        FlakyStore store = new FlakyStore(clock);
        AtomicLong nanos = new AtomicLong();
        RememberedRefusals layer = new RememberedRefusals(
                new Fallback(store, new MemoryStore(9, clock), () -> BigDecimal.ONE, Notices.NONE, 100, retry -> {}),
                9,
                nanos::incrementAndGet);
        Charge one = Charges.of("one", 1);
        Reading taken = Charges.apply(layer, Operation.TAKE, one).get(0);
        IntStream.range(0, 5).forEach(i -> Charges.take(layer, one));
        Charges.apply(layer, Operation.PEEK, one);
        Charges.take(layer, one);
        assertThat(store.asked).containsExactly(Operation.TAKE, Operation.TAKE, Operation.PEEK);

        Charges.apply(layer, Operation.ADJUST, one.correction(-1, taken, 0));
        assertThat(Charges.take(layer, one)).containsExactly(Reading.Status.FITS);

        store.fails = any -> true;
        IntStream.range(0, 5).forEach(i -> Charges.take(layer, one));
        assertThat(layer.repeated()).isEqualTo(5);
    }
}
