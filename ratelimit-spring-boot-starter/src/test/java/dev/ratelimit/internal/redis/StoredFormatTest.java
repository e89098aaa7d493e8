package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.RedisProcess;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.client.codec.ByteArrayCodec;

/** What a release has written must keep opening. These literals are that promise, so they are never updated. */
@Tag("servers")
class StoredFormatTest {

    private static final String OWNER = "rl:shop:{G2Yeoj2xHWAeKPibgg7NXQ}:";
    private static final String BUCKET =
            "00000001000000010000000100000001000000000000000a000000000000000a0000034630b8a000000000000000000a"
                    + "0080000000000000000000000000030000000100000003"
                    + "18867251edfa000000000000000000060000000000000000000000010000000000000004";
    private static final String COUNTER = "736331" + "0000019b76daa800" + "0000000000000000" + "0000000000000004";

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final RedisLink LINK = Links.to(REDIS);

    private final RedisStore store = new RedisStore(LINK, new StoreKeys("rl:shop"), new MutableClock());

    @Test
    void keysHashAsTheyAlwaysHave() {
        assertThat(Key.of(KeyValue.id("demo-free")).digest()).hasToString("G2Yeoj2xHWAeKPibgg7NXQ");
        assertThat(Key.of(Address.parse("127.0.0.1").counted(64)).digest()).hasToString("8e-WtJMKYcHQFWKoek1bnQ");
        assertThat(Key.SHARED.digest()).hasToString("nRrXlTP_R_zqmjpiUMwAdw");
    }

    @Test
    void bucketOpens() {
        set("api:tb:3600000", BUCKET);

        assertThat(peek(Algorithm.TOKEN_BUCKET, "api").remaining()).isEqualTo(6);
    }

    @Test
    void slidingCounterOpens() {
        set("api:sc:3600000", COUNTER);

        assertThat(peek(Algorithm.SLIDING_COUNTER, "api").remaining()).isEqualTo(6);
    }

    @Test
    void slidingLogOpens() {
        REDIS.command("RPUSH", OWNER + "api:sl:3600000", "1767225599000", "1767225600000");
        REDIS.command("PEXPIRE", OWNER + "api:sl:3600000", "3600000");

        assertThat(peek(Algorithm.SLIDING_LOG, "api").remaining()).isEqualTo(8);
    }

    @Test
    void banOpens() {
        REDIS.command("SET", OWNER + "login:ban", "1767225660000");

        assertThat(peek(Algorithm.TOKEN_BUCKET, "login"))
                .extracting(Reading::status, Reading::remaining, Reading::waitMillis, Reading::resetMillis)
                .containsExactly(Reading.Status.BANNED, 0L, 60_000L, 0L);
    }

    private static void set(String bucket, String hex) {
        LINK.client()
                .getBucket(OWNER + bucket, ByteArrayCodec.INSTANCE)
                .set(HexFormat.of().parseHex(hex));
    }

    private Reading peek(Algorithm algorithm, String rule) {
        BucketSpec spec =
                new BucketSpec(rule, null, algorithm, new Limit(10, 3_600_000, 10), 0, 60_000, OnStoreFailure.LOCAL);
        Charge charge = new Charge(Key.of(KeyValue.id("demo-free")).digest(), spec, 1);
        return store.await(Operation.PEEK, List.of(charge)).get(0);
    }
}
