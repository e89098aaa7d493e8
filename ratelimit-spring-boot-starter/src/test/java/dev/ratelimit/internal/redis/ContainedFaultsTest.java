package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.redisson.config.ReadMode;

/** One bad connection, rule or shard costs only the calls that it concerns. The links here wait 30 s for a reply. */
@Tag("servers")
class ContainedFaultsTest {

    private static final StoreKeys KEYS = new StoreKeys("rl");
    private static final BucketSpec TOKENS = spec(Algorithm.TOKEN_BUCKET);
    private static final BucketSpec LOG = spec(Algorithm.SLIDING_LOG);
    private static final Duration SOON = Duration.ofSeconds(10);

    @Test
    void resetFailsTheCallsInFlightAtOnceAndNoOthers() {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port());
                RedisLink link = Links.to(config ->
                        config.useSingleServer().setAddress(relay.url()).setConnectionMinimumIdleSize(1));
                RedisStore store = new RedisStore(link, KEYS, null)) {
            take(store, 0, TOKENS, 1).join();
            relay.delay(Duration.ofMinutes(1));
            List<CompletableFuture<List<Reading>>> calls = IntStream.rangeClosed(1, 10)
                    .mapToObj(owner -> take(store, owner, TOKENS, 1))
                    .toList();
            await().until(() -> redis.calls("mget") == 3);

            relay.delay(Duration.ZERO);
            relay.resetConnections();

            assertThat(calls.subList(0, 2))
                    .allSatisfy(call -> assertThat(call)
                            .failsWithin(SOON)
                            .withThrowableThat()
                            .withMessageContaining("connection was lost"));
            assertThat(calls.subList(2, 10)).allSatisfy(call -> assertThat(call).succeedsWithin(SOON));
        }
    }

    @Test
    void costlyLogsDoNotHoldUpOtherRules() {
        try (RedisProcess redis = RedisProcess.start();
                RedisLink link = Links.to(redis);
                RedisStore store = new RedisStore(link, KEYS, null)) {
            take(store, 0, TOKENS, 1).join();
            AtomicInteger costlyAnswered = new AtomicInteger();
            redis.freeze();
            List<CompletableFuture<Void>> costly = IntStream.range(0, 40)
                    .mapToObj(owner -> take(store, owner, LOG, 10_000).thenRun(costlyAnswered::incrementAndGet))
                    .toList();
            CompletableFuture<Integer> answeredBefore =
                    take(store, 0, TOKENS, 1).thenApply(readings -> costlyAnswered.get());
            redis.thaw();

            assertThat(answeredBefore.join()).isLessThanOrEqualTo(2);
            assertThat(costly).allSatisfy(call -> assertThat(call).succeedsWithin(SOON));
        }
    }

    @Test
    void fullRedisRefusesToGrowALog() {
        try (RedisProcess redis = RedisProcess.start();
                RedisLink link = Links.to(redis);
                RedisStore store = new RedisStore(link, KEYS, null)) {
            take(store, 0, LOG, 1).join();
            redis.command("CONFIG", "SET", "maxmemory", "1");

            for (int owner = 0; owner < 2; owner++) {
                assertThat(take(store, owner, LOG, 1))
                        .failsWithin(SOON)
                        .withThrowableThat()
                        .withMessageContaining("out of memory");
                assertThat(redis.command("LLEN", KEYS.bucket(charge(owner, LOG, 1))))
                        .isEqualTo(owner == 0 ? 1L : 0L);
            }
        }
    }

    /** The client scans the Cluster once an hour here, so only the redirect can lead to the new master. */
    @Test
    void plannedFailoverIsFollowedBeforeTheNextScan() {
        try (RedisCluster cluster = RedisCluster.start()) {
            RedisProcess replica = cluster.addReplica(cluster.masterOf(KEYS.bucket(charge(0, TOKENS, 1))));
            try (RedisLink link = Links.to(config -> config.useClusterServers()
                            .addNodeAddress(cluster.masters().get(0).url())
                            .setReadMode(ReadMode.MASTER)
                            .setMasterConnectionMinimumIdleSize(1)
                            .setScanInterval(3_600_000));
                    RedisStore store = new RedisStore(link, KEYS, null)) {
                AtomicInteger taken = new AtomicInteger();
                replica.command("CLUSTER", "FAILOVER");

                await().pollInterval(Duration.ofMillis(1))
                        .atMost(Duration.ofSeconds(30))
                        .until(() -> {
                            assertThat(take(store, 0, TOKENS, 1).join().get(0).remaining())
                                    .isEqualTo(10_000 - taken.incrementAndGet());
                            return replica.calls("mget") > 3;
                        });
            }
        }
    }

    @Test
    void callsThatMeetTheFirstCrossSlotAreResentOrChargeNothing() {
        try (RedisCluster cluster = RedisCluster.start(1);
                RedisLink link = Links.to(config -> {
                    // Denied its test keys, Redisson cannot tell that this is a Cluster.
                    cluster.masters().get(0).command("ACL", "SETUSER", "default", "resetkeys", "~rl:*");
                    config.useSingleServer()
                            .setAddress(cluster.masters().get(0).url())
                            .setConnectionMinimumIdleSize(1);
                });
                RedisStore store = new RedisStore(link, KEYS, null)) {
            assertThat(store.spansOwners()).isTrue();
            cluster.masters().get(0).freeze();
            List<CompletableFuture<List<Reading>>> single = IntStream.range(0, 10)
                    .mapToObj(owner -> take(store, owner, TOKENS, 1))
                    .toList();
            CompletableFuture<List<Reading>> both = store.apply(
                    Operation.TAKE, List.of(charge(0, TOKENS, 1), charge(1, TOKENS, 1)), new StoreDeadline());
            cluster.masters().get(0).thaw();

            assertThat(both).failsWithin(SOON).withThrowableThat().withMessageContaining("several Cluster slots");
            assertThat(store.spansOwners()).isFalse();
            assertThat(single)
                    .allSatisfy(
                            call -> assertThat(call.join().get(0).remaining()).isEqualTo(9_999));
            assertThat(take(store, 0, TOKENS, 1).join().get(0).remaining()).isEqualTo(9_998);
        }
    }

    private static CompletableFuture<List<Reading>> take(RedisStore store, int owner, BucketSpec spec, long tokens) {
        return store.apply(Operation.TAKE, List.of(charge(owner, spec, tokens)), new StoreDeadline());
    }

    private static Charge charge(int owner, BucketSpec spec, long tokens) {
        return new Charge(Key.of(KeyValue.id("client" + owner)).digest(), spec, tokens);
    }

    private static BucketSpec spec(Algorithm algorithm) {
        long year = Duration.ofDays(365).toMillis();
        return BucketSpec.of("rule", algorithm, new Limit(10_000, year, 10_000));
    }
}
