package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreKeys;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class BatchTest {

    @Test
    void customersOfOnePlanShareASpecWhateverTheirRenewalDates() {
        assertThat(specsSent(month(100, "2026-01-05"), month(100, "2026-01-31")))
                .isEqualTo(1);
    }

    @Test
    void anotherLimitIsAnotherSpec() {
        assertThat(specsSent(month(100, "2026-01-05"), month(200, "2026-01-05")))
                .isEqualTo(2);
    }

    private static BucketSpec month(long count, String renewal) {
        return BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.perMonth(count))
                .withMonths(Months.UTC.renewingFrom(Instant.parse(renewal + "T00:00:00Z")));
    }

    /** The number follows the nonce. */
    private static int specsSent(BucketSpec... specs) {
        List<QueuedCall> calls = Stream.of(specs)
                .map(spec -> List.of(new Charge(Key.SHARED.digest(), spec, 1)))
                .map(charges ->
                        new QueuedCall(Operation.TAKE, charges, QueuedCall.ANY_SLOT, 0, new CompletableFuture<>()))
                .toList();
        Batch batch = new Batch(calls, new StoreKeys("rl"), null, new Sightings(1), owner -> 0);
        return ByteBuffer.wrap((byte[]) batch.arguments()[0]).getShort(Integer.BYTES);
    }
}
