package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.LIMIT;
import static dev.ratelimit.faults.Site.bucket;
import static dev.ratelimit.faults.Site.eventually;
import static dev.ratelimit.faults.Site.newClient;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Two instances, one on each store, on a real Cluster of three masters. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Tag("servers")
class ClusterTest {

    private static final int BULK = 100_000;
    private static RedisCluster cluster;
    private static Site script;
    private static Site proxies;

    @BeforeAll
    static void start() {
        cluster = RedisCluster.start();
        script = start("redis");
        proxies = start("proxy-manager");
        script.awaitExact();
        proxies.awaitExact();
    }

    @AfterAll
    static void stop() {
        Stream.of(script, proxies).forEach(Site::close);
        cluster.close();
    }

    @Test
    void instancesShareExactLimitsOnEveryMaster() {
        for (RedisProcess master : cluster.masters()) {
            String client = clientOn(master);

            List<Integer> statuses = Parallel.run(
                    30,
                    8,
                    i -> (i % 2 == 0 ? script : proxies).get("closed", client).status());

            assertExact(statuses);
            assertThat(master.bytes(bucket("closed", client))).isNotNull();
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void refusalInAnotherSlotRefundsTheClient(String store) {
        Site site = site(store);
        String client = clientOn(otherThan(cluster.masterOf("{" + Key.SHARED.digest() + "}")));
        site.limiter().reset("everyone", Client.of(client));

        assertThat(site.statuses(4, "closed/everyone", client)).containsExactly(200, 200, 429, 429);
        assertThat(site.remaining("closed", client)).isEqualTo(LIMIT - 2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void refusedClientTakesNothingFromTheSharedRule(String store) {
        Site site = site(store);
        String client = newClient();
        site.limiter().reset("everyone", Client.of(client));
        site.statuses(LIMIT, "closed", client);

        assertThat(site.statuses(3, "closed/everyone", client)).containsOnly(429);
        assertThat(site.remaining("everyone", client)).isEqualTo(2);
    }

    @Test
    void resetAllReachesEveryMaster() {
        List<String> clients =
                cluster.masters().stream().map(ClusterTest::clientOn).toList();
        clients.forEach(client -> script.get("closed", client));

        script.limiter().resetAll();

        assertThat(clients)
                .allSatisfy(
                        client -> assertThat(script.remaining("closed", client)).isEqualTo(LIMIT));
    }

    /** The rule has two limits, so that a script's keys lie on both sides while the slot moves. */
    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void reshardingUnderTrafficLosesAndRepeatsNoCharge(String store) {
        Site site = site(store);
        String client = newClient();
        String key = bucket("bulk", client);
        List<Integer> statuses = new ArrayList<>(site.statuses(1, "bulk", client));

        CompletableFuture<Void> moves = CompletableFuture.runAsync(() -> {
            for (int i = 0; i < 12; i++) {
                cluster.moveSlot(RedisCluster.slotOf(key), otherThan(cluster.masterOf(key)));
            }
        });
        do {
            statuses.addAll(Parallel.run(16, 4, i -> site.get("bulk", client).status()));
        } while (!moves.isDone());
        moves.join();

        assertThat(statuses).containsOnly(200);
        assertThat(site.remaining("bulk", client)).isEqualTo(BULK - statuses.size());
    }

    @Test
    void scriptIsLoadedAgainOnEveryMaster() {
        cluster.masters().forEach(master -> master.command("SCRIPT", "FLUSH"));

        assertOnlyLost(null);
    }

    @Test
    @Order(Integer.MAX_VALUE - 1)
    void otherMastersStayExactWhileOneIsFrozen() {
        RedisProcess frozen = cluster.masters().get(1);
        List<Site> sites = List.of(script, proxies);
        frozen.freeze();
        try {
            assertThat(Parallel.run(
                            2,
                            2,
                            i -> sites.get(i).get("closed", clientOn(frozen)).status()))
                    .containsOnly(503);
            sites.forEach(site -> assertExact(site.burst(clientOn(otherThan(frozen)))));
        } finally {
            frozen.thaw();
        }
        // Losing another master while this one is still under suspicion would take the whole Cluster down.
        eventually()
                .during(Duration.ofMillis(500))
                .until(() -> cluster.masters().stream().allMatch(ClusterTest::trustsEveryone));
        sites.forEach(site ->
                eventually().until(() -> site.get("closed", clientOn(frozen)).status() == 200));
    }

    /** Last, because the master comes back empty and the Cluster takes a while to trust it. */
    @Test
    @Order(Integer.MAX_VALUE)
    void otherMastersStayExactWhileOneIsLost() {
        RedisProcess lost = cluster.masters().get(0);
        try (Traffic traffic = Traffic.on(script)) {
            lost.kill();
            for (Site site : List.of(script, proxies)) {
                assertThat(site.get("closed", clientOn(lost)).status()).isEqualTo(503);
                assertThat(site.statuses(LIMIT + 1, "local", clientOn(lost)))
                        .containsExactly(200, 200, 200, 200, 200, 429);
            }
            assertOnlyLost(lost);
            eventually()
                    .until(() -> String.valueOf(otherThan(lost).command("CLUSTER", "NODES"))
                            .contains("master,fail "));
            assertOnlyLost(lost);
            Plain.with("spring.data.redis.cluster.nodes=" + cluster.nodes())
                    .run(latecomer -> eventually()
                            .until(() -> latecomer
                                    .getBean(RateLimiter.class)
                                    .tryAcquire("job", Client.of(clientOn(otherThan(lost))))
                                    .allowed()));

            lost.restart();
            for (Site site : List.of(script, proxies)) {
                eventually().until(() -> site.get("closed", clientOn(lost)).status() == 200);
            }
            assertOnlyLost(null);
            traffic.assertNoHarm();
        }
    }

    private static void assertOnlyLost(RedisProcess lost) {
        for (RedisProcess master : cluster.masters()) {
            for (Site site : List.of(script, proxies)) {
                List<Integer> burst = site.burst(clientOn(master));
                if (master.equals(lost)) {
                    assertThat(burst).containsOnly(503);
                } else {
                    assertExact(burst);
                }
            }
        }
    }

    private static void assertExact(List<Integer> burst) {
        assertThat(burst).containsOnly(200, 429);
        assertThat(Collections.frequency(burst, 200)).isEqualTo(LIMIT);
    }

    private static Site start(String store) {
        return Site.start(
                "spring.data.redis.cluster.nodes=" + cluster.nodes(),
                "ratelimit.store=" + store,
                "ratelimit.fallback-share=1",
                "ratelimit.rules.everyone.path=/closed/everyone",
                "ratelimit.rules.everyone.key=global",
                "ratelimit.rules.everyone.limit=2/day",
                "ratelimit.rules.bulk.path=/bulk",
                "ratelimit.rules.bulk.limit=1/day burst " + BULK + ", 1/2d burst " + BULK,
                "ratelimit.rules.bulk.on-store-failure=closed");
    }

    private static boolean trustsEveryone(RedisProcess master) {
        return String.valueOf(master.command("CLUSTER", "INFO")).contains("cluster_state:ok")
                && !String.valueOf(master.command("CLUSTER", "NODES")).contains("fail");
    }

    private static Site site(String store) {
        return store.equals("redis") ? script : proxies;
    }

    private static String clientOn(RedisProcess master) {
        return Stream.generate(Site::newClient)
                .filter(client -> cluster.masterOf(bucket("closed", client)).equals(master))
                .findFirst()
                .orElseThrow();
    }

    private static RedisProcess otherThan(RedisProcess master) {
        return cluster.masters().get((cluster.masters().indexOf(master) + 1) % 3);
    }
}
