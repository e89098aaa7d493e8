package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.BucketStoreContract;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class ClusterStoreTest extends RedisStoreContract {

    @AutoClose
    private final RedisCluster cluster = RedisCluster.start();

    @AutoClose
    private final RedisLink link = Links.to(cluster);

    @Override
    RedisLink link() {
        return link;
    }

    @Override
    RedisProcess serverOf(String key) {
        return cluster.masterOf(key);
    }

    @Test
    void frozenMasterHoldsUpNoOtherMastersCalls() {
        BucketSpec spec = spec(Algorithm.TOKEN_BUCKET, 10, HOUR);
        RedisProcess frozen = cluster.masters().get(0);
        Map<Boolean, List<Digest>> onFrozen = Stream.generate(BucketStoreContract::someone)
                .limit(200)
                .collect(Collectors.partitioningBy(
                        each -> cluster.masterOf("{" + each + "}").equals(frozen)));

        frozen.freeze();
        try {
            onFrozen.get(true)
                    .forEach(each ->
                            store.apply(Operation.TAKE, List.of(new Charge(each, spec, 1)), new StoreDeadline()));

            assertThat(onFrozen.get(false))
                    .isNotEmpty()
                    .allMatch(each -> run(Operation.TAKE, new Charge(each, spec, 1))
                            .get(0)
                            .fits());
        } finally {
            frozen.thaw();
        }
    }
}
