package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Parallel;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class FleetTest extends TwoInstances {

    private static final String[] CONFIGURATION = {
        // Commands are counted here, and Redis does not say which are a report's.
        "ratelimit.fleet.enabled=false",
        "ratelimit.plans.free=2/h",
        "ratelimit.plans.paid=5/h",
        "ratelimit.rules.api.path=/api",
        "ratelimit.rules.search.path=/search",
        "ratelimit.rules.search.limit=9/h"
    };

    FleetTest() {
        super(CONFIGURATION);
    }

    @Test
    void ruleAndItsRemovalReachTheOtherInstance(CapturedOutput log) {
        JsonNode echo = first.change(RULES + "fresh", "{'path':'/fresh','limit':'0'}");

        assertThat(echo.get("appliesTo").asString()).isEqualTo("every instance");
        eventually(() -> assertThat(second.call("/fresh", "anyone").status()).isEqualTo(429));
        eventually(() -> assertThat(log.getAll())
                .contains("Live change to rule:fresh on another instance: none -> {limit=0; path=/fresh}"));
        ok(second.delete(RULES + "fresh"));
        eventually(() -> assertThat(first.call("/fresh", "anyone").status()).isEqualTo(200));
    }

    @Test
    void resetAssignmentAndBanReachTheOtherInstance() {
        assertThat(second.calls(3, "/api", "mover")).containsExactly(200, 200, 429);

        ok(first.delete(CLIENTS + "?client=mover"));
        eventually(() -> assertThat(second.call("/api", "mover").status()).isEqualTo(200));

        first.change(CLIENTS, "{'client':'mover','plan':'paid'}");
        eventually(() ->
                assertThat(second.read(CLIENTS + "?client=mover", "/plan")).isEqualTo("paid"));
        assertThat(second.call("/api", "mover").remaining()).isEqualTo(3);

        first.change(CLIENTS, "{'client':'mover','banFor':'1h'}");
        eventually(() -> assertThat(second.call("/page", "mover").status()).isEqualTo(429));

        ok(first.delete(CLIENTS + "?client=mover&what=ban"));
        eventually(() -> assertThat(second.call("/page", "mover").status()).isEqualTo(200));
    }

    @Test
    void pushIsQuickerThanPollingCouldBe() {
        long start = System.nanoTime();

        for (int count = 1; count <= 20; count++) {
            String limit = count + "/h";
            first.change(RULES + "pushed", "{'path':'/pushed','limit':'" + limit + "'}");
            eventually(() -> assertThat(second.read(RULES + "pushed", "/limit")).isEqualTo(limit));
        }

        // Each change would have had to wait for a poll of its own, and those are a second apart.
        assertThat(Duration.ofNanos(System.nanoTime() - start)).isLessThan(Duration.ofSeconds(18));
    }

    @Test
    @RedisOnly
    void pollingAloneCarriesAChange() {
        redis.command("ACL", "SETUSER", "default", "-publish");
        try {
            long published = redis.calls("publish");

            first.change(RULES + "polled", "{'path':'/polled','limit':'0'}");

            eventually(
                    () -> assertThat(second.call("/polled", "anyone").status()).isEqualTo(429));
            assertThat(redis.calls("publish")).isEqualTo(published);
        } finally {
            redis.command("ACL", "SETUSER", "default", "+publish");
        }
    }

    @Test
    @RedisOnly
    void liveEntriesAddNoRedisCallToARequest() {
        first.change(RULES + "busy", "{'path':'/busy','limit':'1000/h'}");
        first.change(CLIENTS, "{'client':'busy','plan':'paid'}");
        first.change(CLIENTS, "{'client':'idle','banFor':'1h'}");
        first.call("/busy", "busy");
        long start = System.nanoTime();
        redis.command("CONFIG", "RESETSTAT");

        assertThat(first.calls(100, "/busy", "busy")).containsOnly(200);
        assertThat(first.calls(100, "/page", "busy")).containsOnly(200);
        assertThat(first.calls(100, "/busy", "idle")).containsOnly(429);

        // Each instance polls once a second, and may yet hear of the three changes.
        long scripts = redis.calls("evalsha") + redis.calls("eval");
        long reads = redis.calls("hmget");
        long polls = 2 * (Duration.ofNanos(System.nanoTime() - start).toSeconds() + 4);
        assertThat(scripts).isBetween(100L, 100 + polls);
        assertThat(reads).isLessThanOrEqualTo(polls);
    }

    @Test
    @RedisOnly
    void instancesReadOnlyWhatChangedAndTheListOfWritesIsBounded() {
        first.change(RULES + "counter", "{'path':'/counter','cost':0}");
        eventually(() -> second.read(RULES + "counter"));
        long fullReads = redis.calls("hgetall");

        for (int cost = 1; cost <= 110; cost++) {
            (cost % 20 == 0 ? second : first).change(RULES + "counter", "{'cost':" + cost + "}");
        }

        eventually(() -> assertThat(second.read(RULES + "counter", "/cost")).isEqualTo("110"));
        assertThat(redis.calls("hgetall")).isEqualTo(fullReads);
        assertThat((List<?>) redis.command("HKEYS", HASH))
                .filteredOn(field -> field.toString().startsWith("write:"))
                .hasSize(100);
    }

    @Test
    void concurrentEditsOfOneRuleLoseNothing() {
        List<String> fields = List.of(
                "'limit':'7/h'",
                "'cost':2",
                "'ban':'1h'",
                "'shadow':true",
                "'key':'ip'",
                "'method':'PUT'",
                "'plans':'paid=8/h'",
                "'plans':'free=6/h'");
        first.change(RULES + "contested", "{'path':'/contested'}");

        Parallel.run(8, 8, i -> (i % 2 == 0 ? first : second).change(RULES + "contested", "{" + fields.get(i) + "}"));

        for (Instance instance : List.of(first, second)) {
            eventually(() -> assertThat(((ObjectNode) instance.read(RULES + "contested"))
                            .retain("limit", "cost", "ban", "shadow", "key", "method", "plans"))
                    .isEqualTo(json("""
                            {'limit':'7/h','cost':'2','ban':'1h','shadow':true,'key':['ip'],'method':['PUT'],
                             'plans':{'free':'6/h','paid':'8/h'}}""")));
        }
    }

    @Test
    void concurrentBansLoseNothing() {
        List<String> handles = Parallel.run(
                40,
                4,
                i -> (i % 2 == 0 ? first : second)
                        .change(CLIENTS, "{'client':'crowd-" + i + "','banFor':'1h'}")
                        .get("handle")
                        .asString());

        for (Instance instance : List.of(first, second)) {
            eventually(() -> assertThat(instance.read(CLIENTS).get("bans").findValuesAsString("handle"))
                    .containsAll(handles));
        }
    }

    @Test
    void newInstanceStartsWithTheOverridesAndLogsWhatTheyHide(CapturedOutput log) {
        first.change(RULES + "search", "{'limit':'1/h'}");
        first.change(CLIENTS, "{'client':'early','banFor':'1h'}");

        try (Instance third = Instance.on(store, CONFIGURATION)) {
            assertThat(third.calls(2, "/search", "newcomer")).containsExactly(200, 429);
            assertThat(third.call("/page", "early").status()).isEqualTo(429);
            assertThat(log.getAll())
                    .contains("Live override in force for rule:search: {limit=1/h} (configured: {limit=9/h})");
        }
    }

    @Test
    void overrideOfARemovedRuleIsReportedAndBreaksNothing(CapturedOutput log) {
        try (Instance old = Instance.on(store, "ratelimit.rules.legacy.path=/legacy")) {
            old.change(RULES + "legacy", "{'path':'/legacy/**','limit':'0'}");
        }

        eventually(() -> assertThat(first.read(OVERVIEW, "/overridesNotApplied/rule:legacy"))
                .contains("no longer configured"));
        assertThat(log.getAll()).contains("The live override of rule:legacy is not applied");
        assertThat(first.call("/legacy/x", "anyone").status()).isEqualTo(200);
        first.change(RULES + "unaffected", "{'path':'/unaffected','limit':'0'}");
        assertThat(first.call("/unaffected", "anyone").status()).isEqualTo(429);
        ok(first.delete(RULES + "legacy"));
        assertThat(first.read(OVERVIEW).get("overridesNotApplied")).isEmpty();
    }
}
