package dev.ratelimit.internal.store.layers;

import static dev.ratelimit.internal.store.layers.Charges.apply;
import static dev.ratelimit.internal.store.layers.Charges.take;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.FlakyStore;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.testing.MutableClock;
import java.math.BigDecimal;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SplitByOwnerTest {

    private final MutableClock clock = new MutableClock();
    private final FlakyStore store = new FlakyStore(clock);
    private final Buckets fallback =
            new Fallback(store, new MemoryStore(100, clock), () -> BigDecimal.ONE, Notices.NONE, 100, retry -> {});
    private final Buckets split = new SplitByOwner(fallback);
    private final Charge one = Charges.of("one", 1);
    private final Charge five = Charges.of("five", 5);

    @BeforeEach
    void beACluster() {
        store.cluster = true;
    }

    @Test
    void laterRefusalGivesBackTheEarlierOwnersTokens() {
        take(split, five, one);

        assertThat(apply(split, Operation.TAKE, five, one))
                .extracting(Reading::remaining)
                .containsExactly(4L, 0L);
        assertThat(store.left(five)).isEqualTo(4);
    }

    @Test
    void earlierRefusalNeverHoldsALaterOwnersTokens() {
        take(split, one);
        store.asked.clear();

        assertThat(take(split, one, five)).containsExactly(Status.EXHAUSTED, Status.FITS);
        assertThat(store.asked).containsExactly(Operation.TAKE, Operation.PEEK);
    }

    @Test
    void everySpentRuleStartsItsBanAsInOneCall() {
        Charge banning = Charges.of("banning", 1, OnStoreFailure.LOCAL, 60_000);
        take(split, one, banning);
        take(split, one, banning);

        assertThat(apply(split, Operation.PEEK, banning).get(0).status()).isEqualTo(Status.BANNED);
    }

    @Test
    void lostMasterFallsBackAloneAndItsRefusalRefundsTheOthers() {
        store.fails = one::equals;

        assertThat(apply(split, Operation.TAKE, five, one))
                .extracting(Reading::degraded)
                .containsExactly(false, true);
        assertThat(take(split, five, one)).containsExactly(Status.FITS, Status.EXHAUSTED);
        assertThat(store.left(five)).isEqualTo(4);
    }

    @Test
    void callThatRevealsAClusterIsSentAgainOwnerByOwner() {
        Buckets learning = new SplitByOwner(new Layer(fallback) {
            @Override
            public CompletableFuture<List<Reading>> apply(
                    Operation operation, List<Charge> charges, StoreDeadline deadline) {
                return next.apply(operation, charges, deadline);
            }

            @Override
            public boolean spansOwners() {
                return store.asked.isEmpty();
            }
        });

        assertThat(apply(learning, Operation.TAKE, five, one)).noneMatch(Reading::degraded);
        assertThat(store.left(five)).isEqualTo(4);
    }
}
