package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.SharedStoreContract;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.testing.RedisProcess;
import java.time.Clock;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.redisson.client.codec.StringCodec;

/** The contract, and what only the script store promises, for each kind of server that it runs on. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class RedisStoreContract extends SharedStoreContract {

    private StoreKeys keys;

    abstract RedisLink link();

    /** The server that holds a key. */
    abstract RedisProcess serverOf(String key);

    @Override
    protected Buckets open(Clock clock) {
        // One instance runs every test, so each gets keys of its own and a clock at the start of a window.
        advance(HOUR - Math.floorMod(clock.millis(), HOUR));
        keys = new StoreKeys("rl:" + UUID.randomUUID());
        return new RedisStore(link(), keys, clock);
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.EXCLUDE,
            names = {"MONTH", "PERMITS"})
    void onRedisOwnClockEveryKeyExpiresWhenItsBucketIsFull(Algorithm algorithm) {
        store = new RedisStore(link(), keys, null);
        BucketSpec spec = spec(algorithm, 1, 30 * 24 * HOUR);
        String key = keys.bucket(new Charge(owner, spec, 0));

        long reset = take(spec, 1).resetMillis();

        assertThat((Long) serverOf(key).command("PTTL", key)).isBetween(reset - MINUTE, reset);
        assertThat(take(spec, 1).fits()).isFalse();
    }

    @ParameterizedTest
    @EnumSource(
            mode = EnumSource.Mode.EXCLUDE,
            names = {"MONTH", "PERMITS"})
    void valuesThatAreNotOursAreHealed(Algorithm algorithm) {
        BucketSpec spec =
                new BucketSpec("rule", null, algorithm, new Limit(1, HOUR, 1), 0, MINUTE, OnStoreFailure.LOCAL);
        Charge charge = new Charge(owner, spec, 0);
        List<List<String>> strangers = List.of(
                List.of("SET", "x"),
                List.of("SET", "9".repeat(107)),
                List.of("SET", "9".repeat(27)),
                List.of("SET", "nan"),
                List.of("RPUSH", "99999999999999"),
                List.of("SADD", "x"));
        for (List<String> stranger : strangers) {
            for (String key : List.of(keys.bucket(charge), keys.ban(charge))) {
                serverOf(key).command("DEL", key);
                serverOf(key).command(stranger.get(0), key, stranger.get(1));
            }

            assertThat(admitted(spec, 2)).as("after %s", stranger).isEqualTo(1);
        }
    }

    @Test
    void flushedScriptIsLoadedAgainAndChargesOnce() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 10, HOUR);
        take(spec, 1);

        serverOf(keys.bucket(new Charge(owner, spec, 0))).command("SCRIPT", "FLUSH");

        assertThat(take(spec, 1).remaining()).isEqualTo(8);
    }

    @Test
    void callsThatQueueUpShareAFewBoundedBatches() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 500, HOUR);
        RedisProcess server = serverOf(keys.bucket(new Charge(owner, spec, 0)));
        left(spec);
        long before = server.calls("mget");

        server.freeze();
        List<CompletableFuture<List<Reading>>> calls = IntStream.range(0, 1000)
                .mapToObj(i -> store.apply(Operation.TAKE, List.of(new Charge(owner, spec, 1)), new StoreDeadline()))
                .toList();
        server.thaw();

        assertThat(calls).filteredOn(call -> call.join().get(0).fits()).hasSize(500);
        // Two that went at once, and 998 in batches of 128.
        assertThat(server.calls("mget") - before).isEqualTo(10);
    }

    @Test
    void monthAndPermitsReplaceValuesThatAreNotOurs() {
        Charge month = new Charge(owner, BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.perMonth(5)), 1);
        Charge permit = Charge.forPermit(owner, BucketSpec.of("rule", Algorithm.TOKEN_BUCKET, Limit.concurrent(5)));
        link().client().getBucket(keys.bucket(permit), StringCodec.INSTANCE).set("garbage");
        link().client().getList(keys.bucket(month), StringCodec.INSTANCE).add("item");

        run(Operation.TAKE, month, permit);

        assertThat(List.of(left(month.spec()), left(permit.spec()))).containsOnly(4L);
    }
}
