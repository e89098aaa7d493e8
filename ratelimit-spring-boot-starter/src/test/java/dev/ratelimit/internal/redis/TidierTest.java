package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class TidierTest {
    @Test
    void sweepDeletesLastingMonthsOnceTheyHaveEndedAndNothingElse() {
        MutableClock clock = new MutableClock(Instant.parse("2027-03-02T00:00:00Z"));
        StoreKeys keys = new StoreKeys("rl");
        BucketSpec month =
                BucketSpec.of("api", Algorithm.TOKEN_BUCKET, Limit.perMonth(10)).lasting();
        Charge ended = new Charge(Key.of(KeyValue.id("ended")).digest(), month, 1);
        Charge running = new Charge(Key.of(KeyValue.id("running")).digest(), month, 1);
        try (RedisProcess redis = RedisProcess.start();
                RedisLink link = Links.to(redis);
                RedisStore store = new RedisStore(link, keys, clock)) {
            store.await(Operation.TAKE, List.of(ended));
            clock.advance(Duration.ofDays(35));
            store.await(Operation.TAKE, List.of(running));
            redis.command("SET", "rl:{x}:month:ban", "1");
            redis.command("HSET", "rl:{gone}:_subscription", "asked", "1");
            redis.command("HSET", "rl:{here}:_subscription", "asked", Long.toString(clock.millis()));
            assertThat(redis.command("PTTL", keys.bucket(ended))).isEqualTo(-1L);

            new Tidier(link, keys, clock).sweepUnlessDone();

            assertThat(((List<?>) redis.command("KEYS", "*")).stream().map(String::valueOf))
                    .containsExactlyInAnyOrder(
                            keys.bucket(running), "rl:{x}:month:ban", "rl:{here}:_subscription", "rl:swept");
        }
    }
}
