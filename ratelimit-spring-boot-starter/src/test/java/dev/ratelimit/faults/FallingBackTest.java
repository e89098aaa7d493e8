package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.actuate.StoreStatus;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Relay;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.redis.redisson.Bucket4jRedisson;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Bean;

/** A Redis that is neither well nor gone, at the default timeout. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class FallingBackTest {

    static class OwnManager {
        @Bean
        ProxyManager<String> buckets(Redisson client) {
            return Bucket4jRedisson.casBasedBuilder(client.getCommandExecutor()).build();
        }
    }

    @Test
    void keysThatAnAclDeniesAreReportedOnceAndSoIsTheEnd(CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.command("ACL", "SETUSER", "default", "resetkeys", "~rl:*_probe*", "~rl:*live*");
            application("ratelimit.redis.url=" + redis.url()).run(context -> {
                eventually()
                        .until(() -> acquire(context, Site.newClient()).degraded()
                                && "the Redis user lacks a permission"
                                        .equals(health(context).get("problem")));
                assertThat(health(context)).containsEntry("state", "partial").containsEntry("degraded", true);

                redis.command("ACL", "SETUSER", "default", "allkeys");
                eventually()
                        .until(() -> acquire(context, Site.newClient()).allowed()
                                && health(context).get("state").equals("up"));
            });
        }
        assertThat(log).containsOnlyOnce("keep being decided without").containsOnlyOnce("store is back");
    }

    @Test
    void timeoutTooShortForTheNetworkIsReported(CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start();
                Relay relay = Relay.to(redis.port())) {
            relay.delay(Duration.ofMillis(40));
            application("ratelimit.redis.url=" + relay.url(), "ratelimit.redis.timeout=10ms")
                    .run(context -> eventually()
                            .until(() -> acquire(context, Site.newClient()).degraded()
                                    && "no answer in time"
                                            .equals(health(context).get("problem"))
                                    && log.getAll().contains("no answer in time")));
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void silentMasterSoonCostsItsCallersNoWaitAndTheOthersStayExact(String store) {
        try (RedisCluster cluster = RedisCluster.start()) {
            // Longer than the test, so that the other masters never give the silent one up.
            cluster.masters().forEach(master -> master.command("CONFIG", "SET", "cluster-node-timeout", "60000"));
            RedisProcess silent = cluster.masters().get(1);
            String unlucky = clientOn(cluster, silent);
            application("spring.data.redis.cluster.nodes=" + cluster.nodes(), "ratelimit.store=" + store)
                    .run(context -> {
                        eventually().until(() -> !acquire(context, unlucky).degraded());
                        silent.freeze();
                        try {
                            eventually()
                                    .until(() -> acquire(context, unlucky).degraded()
                                            && health(context).get("state").equals("partial"));
                            assertThat(Site.median(9, () -> Site.time(() -> acquire(context, unlucky))))
                                    .isLessThan(Site.TIMEOUT.dividedBy(2));
                            String lucky = clientOn(cluster, cluster.masters().get(0));
                            assertThat(eventually().until(() -> acquire(context, lucky), Decision::allowed))
                                    .returns(false, Decision::degraded);
                        } finally {
                            silent.thaw();
                        }
                        eventually().until(() -> !acquire(context, unlucky).degraded());
                    });
        }
    }

    @Test
    @SuppressWarnings("deprecation") // Netty 4.1, which Boot 3.5 brings, has no other.
    void blockedNettyThreadIsWaitedForUpToTheBoundAndThenNamed(CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start()) {
            EventLoopGroup netty = new NioEventLoopGroup(1);
            Config config = new Config().setEventLoopGroup(netty);
            config.useSingleServer()
                    .setPingConnectionInterval(100)
                    .setAddress(redis.url())
                    .setConnectionMinimumIdleSize(1);
            RedissonClient client = Redisson.create(config);
            CompletableFuture<Void> unblocked = new CompletableFuture<>();
            try {
                application("ratelimit.rules.job.on-store-failure=open")
                        .withBean(RedissonClient.class, () -> client, bean -> bean.setDestroyMethodName(""))
                        .run(context -> {
                            // Several of the client's pings go unanswered meanwhile.
                            netty.execute(() -> Threads.completes(unblocked, 6 * Site.TIMEOUT.toNanos()));
                            assertThat(acquire(context, Site.newClient()).degraded())
                                    .isFalse();

                            netty.execute(unblocked::join);
                            List<Decision> decisions = Parallel.run(20, 20, i -> acquire(context, Plain.CLIENT));
                            assertThat(decisions).filteredOn(Decision::allowed).hasSize(Site.LIMIT);
                            eventually()
                                    .until(() -> health(context).get("state").equals("overloaded"));
                            assertThat(health(context).get("problem"))
                                    .asString()
                                    .startsWith("this application");

                            unblocked.complete(null);
                            eventually()
                                    .until(() ->
                                            !acquire(context, Site.newClient()).degraded());
                        });
            } finally {
                unblocked.complete(null);
                client.shutdown(0, 2, TimeUnit.SECONDS);
                netty.shutdownGracefully(0, 2, TimeUnit.SECONDS);
            }
        }
        assertThat(log).containsOnlyOnce("this application was too slow").doesNotContain("store is unavailable");
    }

    @Test
    void frozenStoreBehindTheApplicationsOwnProxyManagerIsBlamedAtTheTimeout() {
        try (RedisProcess redis = RedisProcess.start()) {
            Redisson client = (Redisson) new ApplicationsClient().redisson(redis.url());
            try {
                application("ratelimit.store=proxy-manager")
                        .withBean(Redisson.class, () -> client, bean -> bean.setDestroyMethodName(""))
                        .withUserConfiguration(OwnManager.class)
                        .run(context -> {
                            Duration wait = Site.median(3, () -> {
                                redis.thaw();
                                eventually()
                                        .until(() -> acquire(context, Site.newClient())
                                                .allowed());
                                redis.freeze();
                                return Site.time(() -> acquire(context, Site.newClient()));
                            });
                            assertThat(wait).isLessThan(Site.TIMEOUT.multipliedBy(2));
                            eventually()
                                    .until(() -> health(context).get("state").equals("down"));
                        });
            } finally {
                redis.thaw();
                client.shutdown(0, 2, TimeUnit.SECONDS);
            }
        }
    }

    /** Connecting is given up after two seconds, so a start-up that waited for that would find the state "down". */
    @Test
    void startUpDoesNotWaitOutASilentRedis() {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.freeze();
            application("ratelimit.redis.url=" + redis.url()).run(context -> {
                assertThat(health(context)).containsEntry("state", "connecting");
                redis.thaw();
                eventually().until(() -> acquire(context, Site.newClient()).allowed());
            });
        }
    }

    private static ApplicationContextRunner application(String... properties) {
        return Plain.with("ratelimit.redis.timeout=100ms").withPropertyValues(properties);
    }

    private static Decision acquire(ApplicationContext context, String client) {
        return context.getBean(RateLimiter.class).tryAcquire("job", Client.of(client));
    }

    private static Map<String, Object> health(ApplicationContext context) {
        return context.getBean(StoreStatus.class).describe();
    }

    private static String clientOn(RedisCluster cluster, RedisProcess master) {
        return Stream.generate(Site::newClient)
                .filter(client -> cluster.masterOf(Site.bucket("job", client)).equals(master))
                .findFirst()
                .orElseThrow();
    }
}
