package dev.ratelimit.internal.store.layers;

import static dev.ratelimit.internal.store.layers.Charges.apply;
import static dev.ratelimit.internal.store.layers.Charges.take;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.FlakyStore;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.testing.MutableClock;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FallbackTest {

    private final MutableClock clock = new MutableClock();
    private final FlakyStore store = new FlakyStore(clock);
    private final Loop notices = new Loop();
    private final Buckets here = instance("1");
    private final Charge two = Charges.of("two", 2);

    /** Delivers at once, to every instance. */
    private static final class Loop implements Notices {

        final List<Map.Entry<String, Consumer<String>>> handlers = new ArrayList<>();

        @Override
        public void send(String topic, String text) {
            handlers.stream()
                    .filter(handler -> handler.getKey().equals(topic))
                    .forEach(handler -> handler.getValue().accept(text));
        }

        @Override
        public void on(String topic, Consumer<String> handler) {
            handlers.add(Map.entry(topic, handler));
        }
    }

    @Test
    void eachModeAnswersInItsOwnWayAndAClosedRuleChargesNoOther() {
        store.fails = any -> true;
        Charge open = Charges.of("open", 1, OnStoreFailure.OPEN, 0);

        assertThat(take(here, two, open, Charges.of("closed", 9, OnStoreFailure.CLOSED, 0)))
                .containsExactly(Status.UNCHECKED, Status.UNCHECKED, Status.UNAVAILABLE);
        assertThat(take(here, two, open)).containsExactly(Status.FITS, Status.UNCHECKED);
        assertThat(take(here, two, open)).containsExactly(Status.FITS, Status.UNCHECKED);
        assertThat(take(here, two, open)).containsExactly(Status.EXHAUSTED, Status.UNCHECKED);
    }

    @Test
    void underOverloadAnOpenRuleCountsToo() {
        store.fails = any -> true;
        store.overloaded = true;
        Charge open = Charges.of("open", 1, OnStoreFailure.OPEN, 0);
        take(here, open);

        assertThat(take(here, open)).containsExactly(Status.EXHAUSTED);
    }

    @Test
    void instanceAllowsOnlyItsShareAndSaysWhy() {
        store.fails = any -> true;

        assertThat(apply(instance("0.5"), Operation.TAKE, Charges.of("ten", 10)).get(0))
                .returns(4L, Reading::remaining)
                .returns(new Reading.Outage("gone", new BigDecimal("0.5")), Reading::outage);
    }

    @Test
    void outageIsNoFreshAllowanceForASpentClient() {
        spend();
        store.fails = any -> true;

        assertThat(take(here, two)).containsExactly(Status.EXHAUSTED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void resetOnAnotherInstanceHoldsThroughAnOutage(boolean everything) {
        Charge banning = Charges.of("two", 2, OnStoreFailure.LOCAL, 60_000);
        IntStream.range(0, 3).forEach(i -> take(here, banning));
        if (everything) {
            instance("1").clear();
        } else {
            apply(instance("1"), Operation.RESET, banning);
        }
        store.fails = any -> true;

        assertThat(take(here, banning)).containsExactly(Status.FITS);
    }

    @Test
    void copyFollowsAStoreThatWasEmptiedBehindItsBack() {
        Charge banning = Charges.of("two", 2, OnStoreFailure.LOCAL, 60_000);
        IntStream.range(0, 3).forEach(i -> take(here, banning));
        store.clear();
        take(here, banning);
        store.fails = any -> true;

        assertThat(take(here, banning)).containsExactly(Status.FITS);
        assertThat(take(here, banning)).containsExactly(Status.EXHAUSTED);
    }

    @Test
    void storeThatComesAndGoesGivesNoAllowanceEachTime() {
        Charge five = Charges.of("five", 5);
        int admitted = 0;
        for (int i = 0; i < 40; i++) {
            boolean away = i % 8 != 0;
            store.fails = any -> away;
            admitted += take(here, five).contains(Status.FITS) ? 1 : 0;
        }

        assertThat(admitted).isEqualTo(10);
    }

    @Test
    void refundGoesToWhoeverGaveTheTokens() {
        take(here, two);
        store.fails = any -> true;
        take(here, two);
        Reading degraded = apply(here, Operation.TAKE, two).get(0);
        store.fails = any -> false;

        apply(here, Operation.ADJUST, two.correction(-1, degraded, 0));

        assertThat(store.left(two)).isEqualTo(1);
        store.fails = any -> true;
        assertThat(apply(here, Operation.PEEK, two).get(0).remaining()).isEqualTo(1);
    }

    @Test
    void refundReachesTheCopyOfAnEmptyBucketAndADebtIsKeptThroughAnOutage() {
        Reading last = spend();
        apply(here, Operation.ADJUST, two.correction(-2, last, 0));
        store.fails = any -> true;
        apply(here, Operation.ADJUST, two.correction(1, last, 0));

        assertThat(apply(here, Operation.PEEK, two).get(0).remaining()).isEqualTo(1);
    }

    @Test
    void resetThatTheStoreMissesThrows() {
        store.fails = any -> true;

        assertThatThrownBy(() -> apply(here, Operation.RESET, two)).hasMessage("gone");
    }

    private Reading spend() {
        take(here, two);
        return apply(here, Operation.TAKE, two).get(0);
    }

    private Buckets instance(String share) {
        return new Fallback(store, new MemoryStore(100, clock), () -> new BigDecimal(share), notices, 100, retry -> {});
    }
}
