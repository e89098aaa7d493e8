package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Tag("servers")
class RulesEndpointTest {

    private static Instance one;

    @RestController
    static class Reports {

        @GetMapping("/reports/daily")
        @RateLimited(limit = "2/h")
        String daily() {
            return "ok";
        }

        @PostMapping("/reports/layered")
        @RateLimited(value = "layered", limit = "9/h", key = "ip")
        String layered() {
            return "ok";
        }
    }

    @BeforeAll
    static void start() {
        one = Instance.with(
                Reports.class,
                "ratelimit.plans.free=2/h",
                "ratelimit.plans.paid=4/h",
                "ratelimit.rules.counted.path=/counted",
                "ratelimit.rules.layered.count=successes",
                "ratelimit.rules.reports.path=/reports/**",
                "ratelimit.rules.reports.method=GET",
                "ratelimit.rules.reports.exclude=/reports/open",
                "ratelimit.rules.reports.limit=100/h",
                "ratelimit.rules.tiered.path=/tiered",
                "ratelimit.rules.tiered.limit=1/h",
                "ratelimit.rules.tiered.plans.paid=7/h",
                "ratelimit.rules.switched.path=/switched",
                "ratelimit.rules.switched.limit=1/h",
                "ratelimit.rules.password-reset.path=/reset",
                "ratelimit.rules.planned.path=/planned");
    }

    @AfterAll
    static void stop() {
        one.close();
    }

    @Test
    void overviewShowsTheStorePlansAndEveryRule() {
        JsonNode overview = one.read(OVERVIEW);

        assertThat(overview.propertyNames())
                .containsExactly(
                        "enabled",
                        "mode",
                        "scale",
                        "sources",
                        "store",
                        "plans",
                        "rules",
                        "fleet",
                        "instances",
                        "traffic",
                        "overridesNotApplied",
                        "history");
        assertThat(overview.get("store")).isEqualTo(json("{'type':'memory','state':'up','degraded':false}"));
        assertThat(overview.at("/plans/paid")).isEqualTo(json("{'name':'paid','limit':'4/h','source':'properties'}"));
        assertThat(overview.get("rules").propertyNames()).contains("counted", "layered", "reports-daily");
    }

    @Test
    void ruleShowsItsValuesSourcesAndCounts() {
        one.calls(3, "/counted", "counted");

        assertThat(one.read(RULES + "counted")).isEqualTo(json("""
                {'name':'counted','path':['/counted'],'exclude':[],'method':[],'when':[],'unless':[],
                 'programmatic':false,'key':['client'],
                 'algorithm':'token-bucket','cost':'1','count':'all','maxWait':'0s','ban':'0s','shadow':false,
                 'enabled':true,'onStoreFailure':'local','status':429,'notifyAt':[],'tolerance':'0%','plans':{'free':'2/h','paid':'4/h'},
                 'sources':{'path':'properties','exclude':'default','method':'default','programmatic':'default',
                   'when':'default','unless':'default',
                   'key':'default','limit':'default','algorithm':'default','cost':'default','count':'default',
                   'maxWait':'default','ban':'default','shadow':'default','enabled':'default',
                   'onStoreFailure':'default','status':'default','notifyAt':'default','tolerance':'default',
                   'plans.free':'properties','plans.paid':'properties'},
                 'counts':{'allowed':2,'refused':1,'wouldRefuse':0},
                 'fleetCounts':{'allowed':2,'refused':1,'wouldRefuse':0}}"""));
    }

    @Test
    void eachFieldNamesTheLayerThatSetIt() {
        JsonNode sources = one.change(RULES + "layered", "{'limit':'3/h'}").get("sources");

        assertThat(Stream.of("cost", "key", "count", "limit")
                        .map(field -> sources.get(field).asString()))
                .containsExactly("default", "annotation", "properties", "live");
    }

    @ParameterizedTest
    @CsvSource({
        "path=/reports/daily, reports reports-daily",
        "path=/reports/daily%3Fday=1&method=head, reports reports-daily",
        "path=/reports/daily&method=POST, ''",
        "path=/reports/layered&method=POST, layered",
        "path=/reports/open, ''"
    })
    void pathAndMethodSelectTheRulesThatARequestWouldMeet(String query, String rules) {
        assertThat(one.read(OVERVIEW + "?" + query).get("rules").propertyNames())
                .containsExactlyInAnyOrder(StringUtils.tokenizeToStringArray(rules, " "));
    }

    @Test
    void overrideAppliesUntilItIsDropped() {
        JsonNode echo = one.change(RULES + "tiered", "{'limit':'3 per hour'}");

        assertThat(echo.get("plans")).isEqualTo(json("{'free':'3/h','paid':'7/h'}"));
        assertThat(one.calls(4, "/tiered", "raised")).containsExactly(200, 200, 200, 429);
        assertThat(one.change(RULES + "tiered", "{'plans':'paid=50/s'}").get("plans"))
                .isEqualTo(json("{'free':'3/h','paid':'50/s'}"));
        assertThat(ok(one.delete(RULES + "tiered")).get("plans")).isEqualTo(json("{'free':'1/h','paid':'7/h'}"));
        assertThat(one.calls(2, "/tiered", "restored")).containsExactly(200, 429);
    }

    @Test
    void annotationCanBeOverridden() {
        one.change(RULES + "reports-daily", "{'limit':'1/h'}");

        assertThat(one.calls(2, "/reports/daily", "annotated")).containsExactly(200, 429);
    }

    @Test
    void disabledRuleStopsRefusing() {
        assertThat(one.calls(2, "/switched", "switched")).containsExactly(200, 429);

        one.change(RULES + "switched", "{'enabled':false}");

        assertThat(one.calls(2, "/switched", "switched")).containsOnly(200);
        assertThat(one.read(OVERVIEW + "?path=/switched").get("rules")).isEmpty();
    }

    @Test
    void createdRuleTakesEveryFieldAndCanBeDeleted() {
        JsonNode echo = one.change(RULES + "made", """
                {'path':'/made/**,/also','exclude':'/made/open','method':'get,POST','key':'ip,param:u','limit':'4/h',
                 'plans':'paid=50/s;free=4/h','algorithm':'token-bucket','cost':2,'count':'successes','maxWait':'1ms',
                 'ban':'15m','shadow':false,'enabled':true,'onStoreFailure':'closed','when':'param:u','unless':'ip:10.0.0.0/8'}""");

        assertThat(((ObjectNode) echo).without(List.of("sources", "counts", "appliesTo")))
                .isEqualTo(json("""
                {'name':'made','path':['/made/**','/also'],'exclude':['/made/open'],'method':['GET','POST'],
                 'when':['param:u'],'unless':['ip:10.0.0.0/8'],
                 'programmatic':false,'key':['ip','param:u'],'limit':'4/h','algorithm':'token-bucket','cost':'2',
                 'count':'successes','maxWait':'1ms','ban':'15min','shadow':false,'enabled':true,
                 'onStoreFailure':'closed','status':429,'notifyAt':[],'tolerance':'0%','plans':{'free':'4/h','paid':'50/s'},
                 'plansAsWritten':{'free':'4/h','paid':'50/s'},'created':true,
                 'override':{'path':'/made/**,/also','exclude':'/made/open','method':'get,POST','key':'ip,param:u',
                  'limit':'4/h','plans.paid':'50/s','plans.free':'4/h','algorithm':'token-bucket','cost':'2',
                  'count':'successes','maxWait':'1ms','ban':'15m','shadow':'false','enabled':'true',
                  'onStoreFailure':'closed','when':'param:u','unless':'ip:10.0.0.0/8'}}"""));
        assertThat(one.calls(3, "/made/x?u=ann", "made")).containsExactly(200, 200, 429);
        assertThat(ok(one.delete(RULES + "made")).get("deleted").asString()).isEqualTo("made");
        assertThat(one.call("/made/x?u=ann", "made").status()).isEqualTo(200);
        assertError(one.app().get(RULES + "made"), 404, "no rule 'made'");
    }

    @Test
    void namesIgnoreCaseAndDashes() {
        assertThat(one.change(RULES + "PasswordReset", "{'limit':'1/h'}")
                        .get("name")
                        .asString())
                .isEqualTo("password-reset");
        assertThat(one.read(RULES + "password-reset", "/limit")).isEqualTo("1/h");
    }

    @Test
    void planOverrideAppliesUntilItIsDropped() {
        assertThat(one.change(PLANS + "free", "{'limit':'1/h'}").get("source").asString())
                .isEqualTo("live");
        List<Integer> lowered = one.calls(2, "/planned", "lowered");
        JsonNode restored = ok(one.delete(PLANS + "free"));

        assertThat(lowered).containsExactly(200, 429);
        assertThat(restored.get("limit").asString()).isEqualTo("2/h");
        assertThat(one.calls(2, "/planned", "lowered"))
                .as("what was spent stays spent")
                .containsExactly(200, 429);
    }

    @Test
    void createdPlanCannotBeDeletedWhileItIsUsed() {
        one.change(PLANS + "gold", "{'limit':'3/h'}");
        one.change(CLIENTS, "{'client':'golden','plan':'gold'}");
        one.change(RULES + "gilded", "{'path':'/gilded','plans':'gold=9/h'}");
        assertThat(one.calls(4, "/planned", "golden")).containsExactly(200, 200, 200, 429);

        assertError(one.delete(PLANS + "gold"), 400, "That would break assignment:h_");
        ok(one.delete(CLIENTS + "?client=golden&what=plan"));
        assertError(one.delete(PLANS + "gold"), 400, "That would break rule:gilded");
        ok(one.delete(RULES + "gilded"));

        assertThat(ok(one.delete(PLANS + "gold")).get("deleted").asString()).isEqualTo("gold");
        assertError(one.app().get(PLANS + "gold"), 404, "no plan 'gold'");
    }

    @Test
    void withoutRedisEveryWriteSaysThatItIsLocal() {
        assertThat(List.of(
                        one.change(RULES + "local", "{'path':'/local'}"),
                        ok(one.delete(RULES + "local")),
                        one.change(CLIENTS, "{'client':'local','banFor':'1h'}"),
                        ok(one.delete(CLIENTS + "?client=local"))))
                .allSatisfy(
                        reply -> assertThat(reply.get("appliesTo").asString()).startsWith("this instance only"));
    }

    @Test
    void regionShareScalesLiveLimitsToo() {
        try (Instance region = Instance.inMemory("ratelimit.region-share=0.25", "ratelimit.rules.api.path=/api")) {
            assertThat(region.read(PLANS + "paid", "/limit")).isEqualTo("150/min");
            assertThat(region.change(RULES + "api", "{'limit':'5/h'}").get("plans"))
                    .isEqualTo(json("{'free':'2/h','paid':'2/h'}"));
            assertThat(region.calls(3, "/api", "regional")).containsExactly(200, 200, 429);
        }
    }
}
