package dev.ratelimit.internal.store;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What Redis and PostgreSQL promise on top, because calls queue for them and instances can die. */
public abstract class SharedStoreContract extends AllAlgorithmsContract {

    @Test
    void callWhoseDeadlineHasPassedIsNotSent() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 10, HOUR);

        assertThat(store.apply(
                        Operation.TAKE,
                        List.of(new Charge(owner, spec, 1)),
                        new StoreDeadline().sendingBy(store.waitClock().now() - 1)))
                .isCompletedExceptionally();
        assertThat(left(spec)).isEqualTo(10);
    }

    @Test
    void permitLastsForItsLeaseUnlessItIsRenewed() {
        BucketSpec two = BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.concurrent(2));
        Charge renewed = Charge.forPermit(owner, two);
        run(Operation.TAKE, renewed);
        run(Operation.TAKE, Charge.forPermit(owner, two));
        advance(Limit.PERMIT_LEASE_MILLIS - 1);
        assertThat(run(Operation.ADJUST, renewed).get(0).remaining()).isZero();

        advance(1);

        assertThat(left(two)).isEqualTo(1);
    }
}
