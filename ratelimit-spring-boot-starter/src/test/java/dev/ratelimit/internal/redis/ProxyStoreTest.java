package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.BucketStoreContract;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.testing.RedisProcess;
import io.github.bucket4j.TimeMeter;
import java.time.Clock;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("servers")
class ProxyStoreTest extends BucketStoreContract {

    private static final StoreKeys KEYS = new StoreKeys("rl:test");

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final RedisLink LINK = Links.to(REDIS);

    @Override
    protected Buckets open(Clock clock) {
        TimeMeter time = new TimeMeter() {
            @Override
            public long currentTimeNanos() {
                return TimeUnit.MILLISECONDS.toNanos(clock.millis());
            }

            @Override
            public boolean isWallClockBased() {
                return true;
            }
        };
        return new StockProxies(LINK, time, KEYS);
    }

    @ParameterizedTest
    @EnumSource(names = {"TOKEN_BUCKET", "FIXED_WINDOW"})
    void sharesItsBucketsWithTheScript(Algorithm algorithm) {
        BucketSpec spec = spec(algorithm, 60, HOUR);
        List<Buckets> stores = List.of(store, new RedisStore(LINK, KEYS, clock));

        List<Reading> readings = Parallel.run(
                200,
                8,
                call -> stores.get(call % 2)
                        .apply(Operation.TAKE, List.of(new Charge(owner, spec, 1)), new StoreDeadline())
                        .join()
                        .get(0));

        assertThat(readings).filteredOn(Reading::fits).hasSize(60);
    }

    @Test
    void keyExpiresOnceItsBucketIsFull() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 60, HOUR);
        take(spec, 10);

        assertThat((Long) REDIS.command("PTTL", KEYS.bucket(new Charge(owner, spec, 0))))
                .isBetween(9 * MINUTE, 10 * MINUTE + 1000);
    }

    @ParameterizedTest
    @CsvSource({"SET, x", "SET, some longer text that is not a bucket", "RPUSH, x", "SET, ''"})
    void valueThatIsNotABucketIsHealed(String command, String value) {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 2, HOUR);
        REDIS.command(command, KEYS.bucket(new Charge(owner, spec, 0)), value);

        assertThat(admitted(spec, 3)).isEqualTo(2);
    }
}
