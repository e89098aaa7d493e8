package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.testing.RedisProcess;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.client.codec.ByteArrayCodec;

/** The instance's clock only says which ends of months the script may choose from. */
@Tag("servers")
class MonthClocksTest {

    @ParameterizedTest
    @ValueSource(longs = {-60_000, 60_000})
    void instanceOnTheOtherSideOfTheBoundaryGetsNoSecondAllowance(long skewMillis) {
        Instant boundary = Instant.now().plusMillis(skewMillis / 2).truncatedTo(ChronoUnit.SECONDS);
        BucketSpec spec = BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.perMonth(1))
                .withMonths(Months.UTC.renewingFrom(boundary));
        try (RedisProcess redis = RedisProcess.start();
                RedisLink link = Links.to(redis)) {
            LuaScript script = LuaScript.pipelined(link, ByteArrayCodec.INSTANCE, RedisStore.FILES);
            Reading skewed = take(script, spec, Clock.offset(Clock.systemUTC(), Duration.ofMillis(skewMillis)));
            Reading onTime = take(script, spec, Clock.systemUTC());

            assertThat(List.of(skewed.fits(), onTime.fits())).containsExactly(true, false);
            assertThat(spec.months().exactEnd(System.currentTimeMillis() + onTime.waitMillis()))
                    .isEqualTo(spec.months().around(System.currentTimeMillis()).end());
        }
    }

    private static Reading take(LuaScript script, BucketSpec spec, Clock instances) {
        QueuedCall call = new QueuedCall(
                Operation.TAKE,
                List.of(new Charge(Key.SHARED.digest(), spec, 1)),
                QueuedCall.ANY_SLOT,
                0,
                new CompletableFuture<>());
        Batch batch = new Batch(List.of(call), new StoreKeys("rl"), instances, new Sightings(1), owner -> 0);

        // No time is given, so the script reads Redis's.
        Object[] arguments = {batch.arguments()[0]};
        return batch.read(script.<byte[]>run(batch.keys(), arguments).join())
                .get(0)
                .get(0);
    }
}
