package dev.ratelimit.internal.store.memory;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.testing.MutableClock;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.LongRange;

/** A refused call is refused until its retry time and admitted at it. Redis is held to the same readings elsewhere. */
class RetryPromiseTest {

    /** A permit comes back when its call ends, and a month has no period to choose. */
    @Provide
    Arbitrary<Algorithm> algorithms() {
        return Arbitraries.of(Algorithm.FOR_RATES);
    }

    @Property(seed = "20260101", tries = 2000)
    void callerWhoWaitsAsToldGetsInAndNoSooner(
            @ForAll("algorithms") Algorithm algorithm,
            @ForAll @LongRange(min = 1, max = 200) long count,
            @ForAll @LongRange(min = 1, max = 86_400_000) long period,
            @ForAll long timeline) {
        Random random = new Random(timeline);
        long capacity = algorithm.isWindow() ? count : random.nextLong(1, 2 * count + 1);
        long maxWait = algorithm.isWindow() ? 0 : random.nextLong(2) * random.nextLong(period);
        BucketSpec spec = new BucketSpec(
                "rule", null, algorithm, new Limit(count, period, capacity), maxWait, 0, OnStoreFailure.LOCAL);
        MutableClock clock = new MutableClock();
        MemoryStore store = new MemoryStore(10, clock);
        List<Charge> charge;
        Reading reading;
        int calls = 0;
        do {
            // Time stops after a while, so that every timeline ends in a refusal.
            clock.advance(Duration.ofMillis(calls++ < 20 ? random.nextLong(period / 4 + 1) : 0));
            charge = List.of(new Charge(Key.SHARED.digest(), spec, random.nextLong(1, capacity + 1)));
            reading = store.run(Operation.TAKE, charge).get(0);
        } while (reading.fits());

        clock.advance(Duration.ofMillis(reading.waitMillis() - 1));
        assertThat(store.run(Operation.TAKE, charge)).noneMatch(Reading::fits);
        clock.advance(Duration.ofMillis(1));
        assertThat(store.run(Operation.TAKE, charge)).allMatch(Reading::fits);
    }
}
