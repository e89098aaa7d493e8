package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.util.StringUtils;
import tools.jackson.databind.JsonNode;

@Tag("servers")
class FleetSwitchesTest {

    private static final String[] CONFIGURATION = {
        "ratelimit.rules.api.path=/api",
        "ratelimit.rules.api.limit=2/h",
        // It covers the endpoints too, and must not keep an operator from them.
        "ratelimit.rules.strict.path=/strict,/actuator/**",
        "ratelimit.rules.strict.limit=1000/s",
        "ratelimit.rules.strict.on-store-failure=closed"
    };

    private static RedisProcess redis;
    private static Instance first;
    private static Instance second;

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        first = onRedis();
        second = onRedis();
    }

    @AfterEach
    void switchBack() {
        eventually(() -> assertThat(ok(first.delete(OVERVIEW)).get("appliesTo").asString())
                .isEqualTo("every instance"));
        eventually(() -> assertThat(second.read(OVERVIEW, "/sources/mode")).isEqualTo("default"));
        for (Instance each : List.of(first, second)) {
            eventually(() -> assertThat(each.read(OVERVIEW, "/store/degraded")).isEqualTo("false"));
        }
    }

    @AfterAll
    static void stop() {
        first.close();
        second.close();
        redis.close();
    }

    @Test
    void offReachesEveryInstanceAndTouchesNoBucket() {
        first.change(OVERVIEW, "{'mode':'off'}");
        eventually(() -> assertThat(second.read(OVERVIEW, "/mode")).isEqualTo("off"));

        assertThat(second.calls(3, "/api", "untouched")).containsOnly(200);

        assertThat(first.read(CLIENTS + "?client=untouched&rule=api", "/rules/api/remaining"))
                .isEqualTo("2");
        assertThat(second.read(OVERVIEW, "/history/0/what")).isEqualTo("set switches: mode off");
    }

    @Test
    void instanceSwitchStaysOnItsInstanceUntilAnyOtherDropsAll() {
        second.change(OVERVIEW, "{'mode':'off','scope':'instance'}");

        eventually(() -> assertThat(first.read(OVERVIEW, "/history/0/scope")).isEqualTo("instance"));
        assertThat(first.read(OVERVIEW, "/mode")).isEqualTo("enforce");

        ok(first.delete(OVERVIEW));
        eventually(() -> assertThat(second.read(OVERVIEW, "/mode")).isEqualTo("enforce"));
    }

    @Test
    void withoutRedisChangesEndAndTheInstanceSwitchOpensClosedRules() {
        first.change(RULES + "brake", "{'path':'/brake','limit':'0','for':'3s'}");
        redis.kill();
        try {
            eventually(
                    () -> assertThat(first.call("/strict", "anyone").status()).isEqualTo(503));
            assertError(first.post(OVERVIEW, "{'mode':'off'}"), 503, "the scope 'instance'");

            first.change(OVERVIEW, "{'mode':'shadow','scope':'instance'}");
            assertThat(first.call("/strict", "anyone").status()).isEqualTo(200);
            first.change(OVERVIEW, "{'mode':'off','scope':'instance'}");
            assertThat(first.call("/strict", "anyone").status()).isEqualTo(200);
            assertThat(second.call("/strict", "anyone").status()).isEqualTo(503);

            assertThat(ok(first.delete(OVERVIEW)).get("mode").asString()).isEqualTo("enforce");
            eventually(() -> assertError(first.app().get(RULES + "brake"), 404, "no rule"));
        } finally {
            redis.restart();
        }
        eventually(() -> assertThat(second.read(OVERVIEW).get("history").toString())
                .contains("set switches on one instance: mode shadow -> off"));
    }

    @Test
    void withoutRedisDroppingTheSwitchesSaysThatOnlyTheInstancesWent() {
        first.change(OVERVIEW, "{'scale':2}");
        redis.kill();
        try {
            first.change(OVERVIEW, "{'mode':'off','scope':'instance'}");

            JsonNode reply = ok(first.delete(OVERVIEW));

            assertThat(reply.get("appliesTo").asString()).startsWith("this instance only");
            assertThat(reply.get("mode").asString()).isEqualTo("enforce");
            assertThat(reply.get("scale").asInt()).isEqualTo(2);
        } finally {
            redis.restart();
        }
    }

    @Test
    void idleInstancesFallSilentAndStillHearOfAChange() {
        // With any command every second or two, they could never be this quiet.
        await().atMost(Duration.ofSeconds(60)).until(() -> {
            long before = Long.parseLong(redis.info("total_commands_processed"));
            Thread.sleep(3000);
            // The first INFO is a command too.
            return Long.parseLong(redis.info("total_commands_processed")) == before + 1;
        });

        first.change(OVERVIEW, "{'mode':'shadow'}");

        // Reading the switches wakes no instance, and the next poll of an idle one is up to half a minute away.
        await().atMost(Duration.ofSeconds(10))
                .until(() -> second.app().bean(LivePolicy.class).switches().mode() == Mode.SHADOW);
    }

    private static Instance onRedis() {
        return Instance.inMemory(StringUtils.addStringToArray(CONFIGURATION, "ratelimit.redis.url=" + redis.url()));
    }
}
