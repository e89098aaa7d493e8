package dev.ratelimit.internal.store.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.AllAlgorithmsContract;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import java.time.Clock;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class MemoryStoreTest extends AllAlgorithmsContract {

    @Override
    protected Buckets open(Clock clock) {
        return new MemoryStore(1000, clock);
    }

    @Test
    void floodOfNewKeysStaysBoundedAndDoesNotRefillAnActiveClient() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 5, HOUR);
        take(spec, 5);

        for (int i = 0; i < 50_000; i++) {
            run(Operation.TAKE, new Charge(Key.of(KeyValue.id("k" + i)).digest(), spec, 1));
            if (i % 100 == 0) {
                assertThat(take(spec, 1).fits()).isFalse();
            }
        }

        MemoryStore memory = (MemoryStore) store;
        assertThat(memory.size()).isLessThanOrEqualTo(1000);
        assertThat(memory.evictions()).isGreaterThan(48_000);
    }

    @Test
    void largeLogsTakeTheRoomOfManyBuckets() {
        BucketSpec spec = spec(Algorithm.SLIDING_LOG, 10_000, HOUR);
        IntStream.range(0, 500).forEach(i -> run(Operation.TAKE, new Charge(someone(), spec, 6400)));

        assertThat(((MemoryStore) store).size()).isBetween(1L, 10L);
    }

    @Test
    void fullBucketsAreForgotten() {
        take(spec(Algorithm.TOKEN_BUCKET, 5, MINUTE), 5);
        advance(HOUR);

        assertThat(((MemoryStore) store).size()).isZero();
    }
}
