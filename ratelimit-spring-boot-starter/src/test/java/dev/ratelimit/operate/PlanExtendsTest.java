package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.internal.config.Settings;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.mock.env.MockEnvironment;

@Tag("servers")
class PlanExtendsTest extends TwoInstances {

    private static final String[] CONFIGURATION = {
        "ratelimit.plans.enterprise=70/h",
        "ratelimit.plans.big-corp=80/h",
        "ratelimit.plans.trial=30/h",
        "ratelimit.plan-extends.enterprise=paid",
        "ratelimit.plan-extends.bigcorp=Enterprise",
        "ratelimit.client.members.big-corp=acme",
        "ratelimit.rules.api.path=/api",
        "ratelimit.rules.search.path=/search",
        "ratelimit.rules.search.limit=1/h",
        "ratelimit.rules.search.plans.paid=3/h",
        "ratelimit.rules.export.path=/export",
        "ratelimit.rules.export.plans.paid=4/h",
        "ratelimit.rules.export.plans.enterprise=5/h"
    };

    PlanExtendsTest() {
        super(CONFIGURATION);
    }

    @Test
    void aPlanGetsItsNearestAncestorsLimitUnderARuleAndOtherwiseItsOwn() {
        assertThat(first.calls(4, "/search", "acme")).containsExactly(200, 200, 200, 429);
        assertThat(first.read(RULES + "export", "/plans/big-corp")).isEqualTo("5/h");
        assertThat(first.read(RULES + "api", "/plans/big-corp")).isEqualTo("80/h");
        assertThat(first.read(PLANS + "big-corp", "/extends")).isEqualTo("enterprise");
    }

    @Test
    void aLiveParentReachesTheFleetAndLeavesTheLimitAsConfigured() {
        assertThat(first.change(PLANS + "trial", "{'extends':'enterprise'}"))
                .isEqualTo(json("{'name':'trial','limit':'30/h','source':'properties','extends':'enterprise',"
                        + "'override':{'extends':'enterprise'},'appliesTo':'every instance'}"));
        eventually(
                () -> assertThat(second.read(RULES + "search", "/plans/trial")).isEqualTo("3/h"));
        assertThat(String.valueOf(redis.command("HGET", HASH, "plan:trial"))).contains("extends=enterprise");

        assertThat(second.change(PLANS + "trial", "{'limit':'31/h'}")
                        .get("extends")
                        .asString())
                .isEqualTo("enterprise");
        Instance.ok(second.delete(PLANS + "trial"));
        assertThat(second.read(RULES + "search", "/plans/trial")).isEqualTo("1/h");
    }

    @Test
    void aLiveLimitKeepsTheConfiguredParentUntilThatIsCleared() {
        first.change(PLANS + "enterprise", "{'limit':'71/h'}");
        assertThat(first.read(RULES + "search", "/plans/big-corp")).isEqualTo("3/h");
        assertThat(first.change(PLANS + "enterprise", "{'extends':''}")
                        .get("limit")
                        .asString())
                .isEqualTo("71/h");
        assertThat(first.read(RULES + "search", "/plans/big-corp")).isEqualTo("1/h");
        Instance.ok(first.delete(PLANS + "enterprise"));
        assertThat(first.read(RULES + "search", "/plans/big-corp")).isEqualTo("3/h");
    }

    @Test
    void aBadLiveChangeIsRefusedWhole() {
        assertError(first.post(PLANS + "paid", "{'limit':'1/h','extends':'big-corp'}"), 400, "cycle");
        assertError(first.post(PLANS + "paid", "{'extends':'platinum'}"), 400, "platinum");
        assertError(first.post(PLANS + "paid", "{'parent':'free'}"), 400, "extends");
        assertError(first.post(PLANS + "brand-new", "{'extends':'paid'}"), 400, "limit");
        assertError(first.post(RULES + "api", "{'extends':'paid','cost':'2'}"), 400, "extends");
        assertThat(first.read(PLANS + "paid")).isEqualTo(json("{'name':'paid','limit':'600/min','source':'default'}"));

        first.change(PLANS + "base", "{'limit':'1/h'}");
        first.change(PLANS + "child", "{'limit':'2/h','extends':'base'}");
        assertError(first.delete(PLANS + "base"), 400, "plan:child");
    }

    @Test
    void aTemporaryParentShowsTheConfiguredOneThatFollows() {
        first.change(PLANS + "big-corp", "{'extends':'free','for':'1h'}");

        String then = first.read(PLANS + "big-corp", "/temporary/extends/then");

        Instance.ok(first.delete(PLANS + "big-corp"));
        eventually(() -> assertThat(second.read(PLANS + "big-corp", "/extends")).isEqualTo("enterprise"));
        assertThat(then).isEqualTo("enterprise");
    }

    @ParameterizedTest
    @CsvSource({
        "plan-extends.free, free, 'cycle: free, free'",
        "plan-extends.free, paid, 'cycle: free, paid, free'",
        "plan-extends.free, platinum, 'use one of: free, paid'",
        "plan-extends.platinum, free, 'use one of: free, paid'",
        "exempt-plans, platinum, 'use one of: free, paid'",
        "client.lookup-cache, 0, 'above zero'"
    })
    void aBadSettingStopsStartUp(String property, String value, String message) {
        MockEnvironment environment = new MockEnvironment()
                .withProperty("ratelimit.plan-extends.paid", "free")
                .withProperty("ratelimit." + property, value);
        assertThatThrownBy(() -> Settings.read(environment))
                .hasMessageContaining("ratelimit." + property.replaceFirst("\\..*", ""))
                .hasMessageContaining(message);
    }
}
