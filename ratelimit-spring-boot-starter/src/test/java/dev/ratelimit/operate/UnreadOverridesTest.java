package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import tools.jackson.databind.JsonNode;

/** Redis serves the buckets, but not the live hash. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class UnreadOverridesTest {

    private static final String NONE = "This instance has no live overrides";
    private static final String STALE = "Keeping the last good live overrides";
    private static final String BACK = "The live overrides can be read again";
    private static final String DENIED = "the Redis user lacks a permission";

    @Test
    void deniedReadIsSaidOnceAndSoIsItsEnd(CapturedOutput log) {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.command("HSET", HASH, "format", "1", "epoch", "e", "revision", "1", "rule:api", "limit=0&name=api");
            redis.command("ACL", "SETUSER", "default", "resetkeys", "~ops:{*");
            try (Instance one = Instance.on(redis, "ratelimit.rules.api.path=/api")) {
                assertDegraded(one, NONE, DENIED);
                eventually(() -> assertThat(log.getAll()).containsPattern("WARN.*" + NONE));
                assertThat(one.call("/api", "anyone").status()).isEqualTo(200);

                redis.command("ACL", "SETUSER", "default", "allkeys");
                assertWell(one);
                assertThat(one.read(RULES + "api", "/limit")).isEqualTo("0");

                redis.command("ACL", "SETUSER", "default", "-hmget");
                assertDegraded(one, STALE, DENIED);
                assertThat(one.call("/api", "anyone").status()).isEqualTo(429);

                redis.command("ACL", "SETUSER", "default", "+hmget");
                redis.command("HSET", HASH, "format", "2");
                assertDegraded(one, STALE, "cannot read");

                redis.command("HSET", HASH, "format", "1");
                assertWell(one);
                assertThat(log.getAll()).containsOnlyOnce(NONE).containsOnlyOnce(STALE);
                assertThat(log.getAll().lines().filter(line -> line.contains(BACK)))
                        .hasSize(2);
            }
        }
    }

    @Test
    void instanceThatStartsWithoutTheHashsShardSaysThatItHasNoOverrides(CapturedOutput log) {
        try (RedisProcess redis =
                RedisProcess.start("--cluster-enabled", "yes", "--cluster-require-full-coverage", "no")) {
            String slot = String.valueOf(redis.command("CLUSTER", "KEYSLOT", HASH));
            redis.command("CLUSTER", "ADDSLOTSRANGE", "0", "16383");
            redis.command("CLUSTER", "DELSLOTS", slot);
            eventually(() ->
                    assertThat(redis.command("CLUSTER", "INFO")).asString().contains("cluster_state:ok"));
            try (Instance one = Instance.on(redis)) {
                eventually(
                        () -> assertThat(one.read(OVERVIEW, "/store/overrides")).contains(NONE));
                assertThat(one.read(OVERVIEW, "/store/degraded")).isEqualTo("true");
                eventually(() -> assertThat(log.getAll()).contains(NONE));

                redis.command("CLUSTER", "ADDSLOTS", slot);

                assertWell(one);
                assertThat(log.getAll()).containsOnlyOnce(NONE).containsOnlyOnce(BACK);
            }
        }
    }

    private static void assertDegraded(Instance one, String... problem) {
        eventually(() -> {
            JsonNode health = one.read("/actuator/health").at("/components/ratelimit");
            assertThat(health.get("status").asString()).isEqualTo("UP");
            assertThat(health.at("/details/degraded").asBoolean()).isTrue();
            assertThat(health.at("/details/problem").asString("")).contains(problem);
            assertThat(one.read(OVERVIEW).get("store")).isEqualTo(health.get("details"));
        });
    }

    private static void assertWell(Instance one) {
        eventually(() -> assertThat(one.read(OVERVIEW).get("store"))
                .isEqualTo(Instance.json("{'type':'redis','state':'up','degraded':false}")));
    }
}
