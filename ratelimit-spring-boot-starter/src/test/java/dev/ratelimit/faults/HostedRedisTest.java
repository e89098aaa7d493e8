package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.RedisSentinel;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.util.StringUtils;

/** Servers as companies and hosting services run them. The user is the one in the manual, who may do little. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class HostedRedisTest {

    private static final List<String> ALGORITHMS =
            List.of("token-bucket", "fixed-window", "leaky-bucket", "sliding-log", "sliding-counter");

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void manualsUserIsEnoughForOneServer(String store) {
        try (RedisProcess redis = RedisProcess.start()) {
            assertEverythingWorks(
                    List.of(redis),
                    store,
                    "spring.data.redis.host=127.0.0.1",
                    "spring.data.redis.port=" + redis.port(),
                    "spring.data.redis.database=2");
        }
    }

    @Test
    void manualsUserIsEnoughForACluster() {
        try (RedisCluster cluster = RedisCluster.start()) {
            assertEverythingWorks(cluster.masters(), "redis", "spring.data.redis.cluster.nodes=" + cluster.nodes());
        }
    }

    @Test
    void manualsUserIsEnoughForSentinelAndForAListOfReplicas() {
        try (RedisSentinel group = RedisSentinel.start()) {
            List<RedisProcess> servers = List.of(group.master(), group.replica());
            group.sentinels().forEach(sentinel -> sentinel.command(aclInManual("ratelimit-sentinel")));
            assertEverythingWorks(
                    servers,
                    "redis",
                    "spring.data.redis.sentinel.master=" + group.masterName(),
                    "spring.data.redis.sentinel.nodes=" + group.nodes(),
                    "spring.data.redis.sentinel.username=ratelimit-sentinel",
                    "spring.data.redis.sentinel.password=PASSWORD");
            group.master().command("FLUSHALL");
            assertEverythingWorks(
                    servers,
                    "redis",
                    "spring.data.redis.masterreplica.nodes=" + group.replica().address() + ","
                            + group.master().address());
        }
    }

    @Test
    void clusterBehindOneAddressAdmitsExactlyTheLimitFromTheFirstCall() {
        try (RedisCluster cluster = RedisCluster.start(1)) {
            RedisProcess redis = cluster.masters().get(0);
            redis.command(aclInManual("ratelimit"));
            String[] properties = {
                "ratelimit.redis.url=redis://ratelimit:PASSWORD@" + redis.address(),
                "ratelimit.rules.everyone.path=/local/**",
                "ratelimit.rules.everyone.key=global",
                "ratelimit.rules.everyone.limit=4/day"
            };
            try (Site first = Site.start(properties);
                    Site second = Site.start(properties)) {
                List<Integer> statuses = Parallel.run(
                        16,
                        4,
                        i -> (i % 2 == 0 ? first : second)
                                .get("local", Site.newClient())
                                .status());

                assertThat(statuses)
                        .containsOnly(200, 429)
                        .filteredOn(status -> status == 200)
                        .hasSize(4);
                assertThat(first.remaining("everyone", "anyone")).isZero();
                first.limiter().resetAll();
                assertThat((List<?>) redis.command("KEYS", "*"))
                        .allMatch(key -> key.toString().startsWith("rl:fleet{1}:"));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({"allkeys-lru, +info, 1", "volatile-lru, +info, 0", "allkeys-lru, -info, 0"})
    void warnsOnceIfTheLiveHashCanBeEvicted(String policy, String info, int warnings, CapturedOutput output) {
        try (RedisProcess redis = RedisProcess.start("--maxmemory-policy", policy)) {
            redis.command(aclInManual("ratelimit"));
            redis.command("ACL", "SETUSER", "ratelimit", info);
            Plain.with("ratelimit.redis.url=redis://ratelimit:PASSWORD@" + redis.address())
                    .run(context -> {
                        assertThat(Plain.acquire(context).remaining()).isEqualTo(4);
                        eventually()
                                .until(() -> String.valueOf(redis.command("CLIENT", "LIST"))
                                                .contains("cmd=info")
                                        || redis.calls("hmget") > 1);
                        assertThat(Plain.acquire(context).remaining()).isEqualTo(3);
                        eventually()
                                .until(() ->
                                        StringUtils.countOccurrencesOf(output.getAll(), "maxmemory-policy " + policy)
                                                >= warnings);
                    });
            assertThat(StringUtils.countOccurrencesOf(output.getAll(), "maxmemory-policy " + policy))
                    .isEqualTo(warnings);
            assertThat(output).doesNotContain("NOPERM", "permission");
        }
    }

    private static void assertEverythingWorks(List<RedisProcess> servers, String store, String... address) {
        servers.forEach(server -> server.command(aclInManual("ratelimit")));
        List<String> algorithms = store.equals("redis") ? ALGORITHMS : ALGORITHMS.subList(0, 2);
        List<String> properties = new ArrayList<>(List.of(address));
        properties.addAll(List.of(
                "ratelimit.store=" + store,
                "spring.data.redis.username=ratelimit",
                "spring.data.redis.password=PASSWORD",
                "management.endpoints.web.exposure.include=*",
                "management.endpoint.ratelimit.access=unrestricted"));
        for (String algorithm : algorithms) {
            String rule = "ratelimit.rules." + algorithm;
            properties.addAll(List.of(
                    rule + ".path=/" + algorithm,
                    rule + ".algorithm=" + algorithm,
                    rule + ".limit=1/day",
                    rule + ".on-store-failure=closed"));
        }
        if (algorithms.contains("leaky-bucket")) {
            properties.add("ratelimit.rules.leaky-bucket.max-wait=1s");
        }
        try (Site site = Site.start(properties.toArray(String[]::new))) {
            String client = Site.newClient();
            for (int round = 0; round < 2; round++) {
                for (String algorithm : algorithms) {
                    assertThat(site.statuses(2, algorithm, client))
                            .as(algorithm)
                            .containsExactly(200, 429);
                }
                site.limiter().resetAll();
            }
            site.awaitExact();
            site.limiter().reset("closed", Client.of(client));

            eventually().until(() -> servers.stream().anyMatch(server -> server.calls("subscribe") > 0));
            long published = published(servers);
            assertThat(site.app()
                            .postJson("/actuator/ratelimit/rules/closed", "{\"limit\":\"1/day\"}")
                            .status())
                    .isEqualTo(200);
            assertThat(site.statuses(2, "closed", client)).containsExactly(200, 429);
            eventually().until(() -> published(servers) > published);

            eventually().untilAsserted(() -> {
                for (String route : List.of("ratelimit", "ratelimitclients", "ratelimitclients?client=" + client)) {
                    assertThat(site.app().get("/actuator/" + route).body()).contains("\"state\":\"shared\"");
                }
                assertThat(site.app()
                                .get("/actuator/ratelimitclients?client=" + client)
                                .json()
                                .get("recentRefusals"))
                        .isNotEmpty();
            });
        }
        // Redisson's own test for a Cluster, on the keys test1 and test2, is all that may have been denied.
        for (RedisProcess server : servers) {
            assertThat((List<?>) server.command("ACL", "LOG"))
                    .allSatisfy(denial -> assertThat(denial).asString().contains("object, test1"));
        }
    }

    private static long published(List<RedisProcess> servers) {
        return servers.stream().mapToLong(server -> server.calls("publish")).sum();
    }

    private static String[] aclInManual(String user) {
        try (Stream<String> lines = Files.lines(Path.of("../docs/stores.md"))) {
            return lines.filter(line -> line.startsWith("ACL SETUSER " + user + " "))
                    .findFirst()
                    .orElseThrow()
                    .replace("rl:shop", "rl")
                    .split(" ");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
