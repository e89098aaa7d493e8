package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.config.RuleSettings;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.Setting;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

@Tag("servers")
class ManyRulesTest {

    private static final int RULES = 5000;

    /** On the paid plan each rule has two buckets, which together are more keys than one script can read. */
    @Test
    void inspectingAClientTakesOneRoundTrip() {
        try (RedisProcess redis = RedisProcess.start();
                Instance one = Instance.on(
                        redis,
                        "ratelimit.plans.free=5/day",
                        "ratelimit.plans.paid=9/h,20/day",
                        "ratelimit.client.members.paid=bob")) {
            RuleSettings settings = one.app().bean(Settings.class).rules();
            List<RuleSpec> specs = IntStream.range(0, RULES)
                    .mapToObj(i -> new RuleSpec(
                            "r" + i,
                            Map.of(Field.PATH, new Setting("path", Setting.Layer.PROPERTIES, "/r" + i)),
                            Map.of()))
                    .toList();
            one.app()
                    .bean(LivePolicy.class)
                    .configure(settings.compiler(List.of()).compile(settings.plans(), specs));
            one.calls(2, "/r4321", "ann");
            one.call("/r4999", "bob");
            long before = redis.calls("mget");

            JsonNode ann = one.read(CLIENTS + "?client=ann").get("rules");

            assertThat(redis.calls("mget") - before).isEqualTo(1);
            assertThat(ann).hasSize(RULES);
            assertThat(ann.at("/r4321/remaining").asInt()).isEqualTo(3);
            assertThat(ann.at("/r4320/remaining").asInt()).isEqualTo(5);
            assertThat(one.read(CLIENTS + "?client=bob", "/rules/r4999/remaining"))
                    .isEqualTo("8");
            assertThat(Instance.ok(one.delete(CLIENTS + "?client=bob"))
                            .at("/rules/r4999/remaining")
                            .asInt())
                    .isEqualTo(9);
        }
    }
}
