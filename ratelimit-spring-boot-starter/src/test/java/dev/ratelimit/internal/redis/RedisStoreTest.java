package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class RedisStoreTest extends RedisStoreContract {

    @AutoClose
    private final RedisProcess redis = server();

    @AutoClose
    private final RedisLink link = Links.to(redis);

    RedisProcess server() {
        return RedisProcess.start();
    }

    @Override
    RedisLink link() {
        return link;
    }

    @Override
    RedisProcess serverOf(String key) {
        return redis;
    }

    @Test
    void severalOwnersAreChargedAllOrNothingInOneCall() {
        Charge own = new Charge(owner, spec(Algorithm.SLIDING_LOG, 1, HOUR), 1);
        Charge everyones = new Charge(Key.SHARED.digest(), spec(Algorithm.FIXED_WINDOW, 10, HOUR), 1);
        run(Operation.TAKE, own, everyones);
        long before = redis.calls("evalsha");

        assertThat(run(Operation.TAKE, own, everyones))
                .extracting(Reading::remaining)
                .containsExactly(0L, 9L);
        assertThat(redis.calls("evalsha") - before).isEqualTo(1);
    }
}
