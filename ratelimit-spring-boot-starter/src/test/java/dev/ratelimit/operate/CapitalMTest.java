package dev.ratelimit.operate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Reply;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import tools.jackson.databind.JsonNode;

/** A period of {@code M} means minutes to some people, and months to others. */
@Tag("servers")
class CapitalMTest {

    private static final String QUESTION = "M could mean minutes or months";

    private final ApplicationContextRunner application = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
            .withPropertyValues("ratelimit.rules.api.programmatic=true");

    @ParameterizedTest
    @ValueSource(
            strings = {
                "plans.paid=1000/M",
                "rules.api.limit=5/s, 9 per 3 M burst 20",
                "rules.api.plans.paid=1000r/1M",
                "rules.api.ban=1M",
                "client.lookup-cache=1M"
            })
    void itStopsStartUp(String property) {
        application
                .withPropertyValues("ratelimit." + property)
                .run(context -> assertThat(context).getFailure().rootCause().hasMessageContaining(QUESTION));
    }

    @ParameterizedTest
    @ValueSource(strings = {"limit=1000/m", "limit=1000/MIN", "limit=5/PT1M", "ban=PT15M", "limit=5/100MS"})
    void plainUnitsDoNot(String field) {
        application
                .withPropertyValues("ratelimit.rules.api." + field)
                .run(context -> assertThat(context).hasNotFailed());
    }

    @Test
    void aLiveChangeIsRefusedAndOneThatWasStoredStillMeansMinutes() {
        try (RedisProcess redis = RedisProcess.start()) {
            String stored = "ban=2M&limit=7%2FM%2C+9%2FPT5M&name=api&plans.paid=8+per+3M";
            redis.command("HSET", "rl:live", "format", "1", "epoch", "e", "revision", "1", "rule:api", stored);
            try (App app = App.start(
                    List.of(),
                    "management.endpoints.web.exposure.include=ratelimit,ratelimitclients",
                    "management.endpoint.ratelimit.access=unrestricted",
                    "management.endpoint.ratelimitclients.access=unrestricted",
                    "ratelimit.redis.url=" + redis.url(),
                    "ratelimit.redis.timeout=20s",
                    "ratelimit.redis.key-prefix=rl",
                    "ratelimit.rules.api.path=/api")) {
                assertRefused(app.postJson("/actuator/ratelimit/rules/api", "{\"limit\":\"1000/M\"}"));
                assertRefused(app.postJson("/actuator/ratelimit/plans/paid", "{\"limit\":\"1000/M\"}"));
                assertRefused(app.postJson("/actuator/ratelimitclients", "{\"client\":\"ann\",\"banFor\":\"1M\"}"));

                JsonNode rule = app.get("/actuator/ratelimit/rules/api").json();
                assertThat(rule.get("limit").asString()).isEqualTo("7/min, 9/5min");
                assertThat(rule.at("/plans/paid").asString()).isEqualTo("8/3min");
                assertThat(rule.get("ban").asString()).isEqualTo("2min");
            }
        }
    }

    private static void assertRefused(Reply reply) {
        assertThat(reply.status()).isEqualTo(400);
        assertThat(reply.body()).contains(QUESTION);
    }
}
