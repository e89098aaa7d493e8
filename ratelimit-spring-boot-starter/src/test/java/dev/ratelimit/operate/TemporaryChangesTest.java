package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.MutableClock;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

/** Changes that end, are dropped in part or are undone, and the history of them. */
@Tag("servers")
class TemporaryChangesTest {

    private static final String API = RULES + "api";

    private static Instance one;
    private static MutableClock clock;

    @BeforeAll
    static void start() {
        one = Instance.with(
                SwitchesTest.Beans.class,
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.exempt=203.0.113.200",
                "ratelimit.rules.api.path=/api",
                "ratelimit.rules.api.limit=2/30d");
        clock = one.app().bean(MutableClock.class);
    }

    @AfterEach
    void dropEverything() {
        ok(one.delete(API));
        pass(1000);
    }

    @AfterAll
    static void stop() {
        one.close();
    }

    @Test
    void lastingOverrideAppliesAgainWhenATemporaryOneEnds() {
        one.change(API, "{'limit':'1/30d'}");

        JsonNode reply = one.change(API, "{'limit':'3/30d','for':'10m'}");

        assertThat(reply.get("temporary"))
                .isEqualTo(json("{'limit':{'until':'" + clock.instant().plusSeconds(600) + "','then':'1/30d'}}"));
        clock.advance(Duration.ofMinutes(10).minusMillis(1));
        assertThat(one.calls(4, "/api", "during")).containsExactly(200, 200, 200, 429);
        clock.advance(Duration.ofMillis(1));
        assertThat(one.calls(2, "/api", "after")).containsExactly(200, 429);
        assertThat(one.read(API).has("temporary")).isFalse();
    }

    @Test
    void overlappingChangesEachEndAtTheirOwnTime() {
        one.change(API, "{'limit':'5/h','cost':2,'for':'1h'}");
        one.change(API, "{'limit':'9/h','for':'10m'}");
        one.change(API, "{'ban':'5m'}");
        assertThat(values("limit", "cost", "ban")).containsExactly("9/h", "2", "5min");

        pass(10);
        assertThat(values("limit", "cost", "ban")).containsExactly("5/h", "2", "5min");
        pass(50);
        assertThat(values("limit", "cost", "ban")).containsExactly("2/30d", "1", "5min");
    }

    @Test
    void lastingChangeReplacesATemporaryOneAtOnce() {
        one.change(API, "{'limit':'5/h','for':'1h'}");

        assertThat(one.change(API, "{'limit':'7/h'}").has("temporary")).isFalse();

        pass(60);
        assertThat(values("limit")).containsExactly("7/h");
    }

    @Test
    void createdRulePlanAndAssignmentEnd() {
        one.change(RULES + "brake", "{'path':'/brake','limit':'0','for':'5m'}");
        one.change(PLANS + "free", "{'limit':'1/h','for':'5m'}");
        one.change(PLANS + "trial", "{'limit':'9/h','for':'5m'}");
        one.change(CLIENTS, "{'client':'guest','plan':'paid'}");
        one.change(CLIENTS, "{'client':'guest','plan':'trial','for':'5m'}");
        assertThat(one.call("/brake", "guest").status()).isEqualTo(429);
        assertThat(one.read(CLIENTS + "?client=guest", "/plan")).isEqualTo("trial");

        pass(5);

        assertThat(one.call("/brake", "guest").status()).isEqualTo(200);
        assertThat(one.read(PLANS + "free", "/limit")).isEqualTo("60/min");
        assertError(one.app().get(PLANS + "trial"), 404, "no plan");
        assertThat(one.read(CLIENTS + "?client=guest", "/plan")).isEqualTo("paid");
        assertThat(one.read(OVERVIEW).get("overridesNotApplied")).isEmpty();
    }

    @Test
    void changeThatWouldBreakWhenAnotherEndsIsRefused() {
        one.change(API, "{'maxWait':'1s','for':'5m'}");
        one.change(PLANS + "brief", "{'limit':'9/h','for':'5m'}");

        assertError(one.post(API, "{'algorithm':'leaky-bucket'}"), 400, "A temporary change ends at");
        assertError(one.post(API, "{'plans':'brief=1/s'}"), 400, "names a plan that does not exist");
    }

    @Test
    void planThatWouldBreakWhenARulesChangeEndsIsRefused() {
        one.change(RULES + "window", "{'path':'/window','algorithm':'fixed-window'}");
        one.change(RULES + "window", "{'algorithm':'token-bucket','for':'5m'}");

        Reply reply = one.post(PLANS + "bursty", "{'limit':'9/h burst 20'}");

        one.delete(PLANS + "bursty");
        ok(one.delete(RULES + "window"));
        assertError(reply, 400, "A temporary change ends at");
    }

    @Test
    void assignmentCannotOutlastItsPlan() {
        one.change(PLANS + "weekend", "{'limit':'9/h','for':'5m'}");

        assertError(one.post(CLIENTS, "{'client':'ann','plan':'weekend'}"), 400, "A temporary change ends at");
        assertError(one.post(CLIENTS, "{'client':'ann','plan':'weekend','for':'6m'}"), 400, "not defined");
    }

    @Test
    void planStaysWhileAnAssignmentWillReturnToIt() {
        one.change(PLANS + "gold", "{'limit':'9/h'}");
        one.change(CLIENTS, "{'client':'bob','plan':'gold'}");
        one.change(CLIENTS, "{'client':'bob','plan':'free','for':'5m'}");

        Reply reply = one.delete(PLANS + "gold");

        ok(one.delete(CLIENTS + "?client=bob&what=plan"));
        assertError(reply, 400, "That would break assignment:");
        ok(one.delete(PLANS + "gold"));
    }

    @Test
    void entryHoldsTenTemporaryChanges() {
        for (int minutes = 20; minutes > 10; minutes--) {
            one.change(API, "{'cost':" + minutes + ",'for':'" + minutes + "m'}");
        }

        assertError(one.post(API, "{'cost':1,'for':'1m'}"), 400, "at most 10 temporary changes");
    }

    @Test
    void oneFieldOrOnlyWhatIsTemporaryCanBeDropped() {
        one.change(API, "{'limit':'5/h','maxWait':'1s','status':503,'plans':'paid=7/h;free=6/h'}");
        one.change(API, "{'limit':'9/h','cost':2,'for':'1h'}");

        ok(one.delete(API + "?field=maxWait"));
        ok(one.delete(API + "?field=plans.paid"));
        assertThat(values("maxWait", "plans/paid", "plans/free", "status")).containsExactly("0s", "9/h", "6/h", "503");

        ok(one.delete(API + "?temporary=true"));
        assertThat(values("limit", "cost")).containsExactly("5/h", "1");

        ok(one.delete(API + "?field=limit"));
        assertThat(values("limit", "sources/limit")).containsExactly("2/30d", "properties");
    }

    @ParameterizedTest
    @CsvSource({
        "203.0.113.0/24,  203.0.113.255,    203.0.114.0",
        "203.0.113.77/24, ::ffff:203.0.113.1, 2001:db8::1",
        "192.0.2.7/32,    192.0.2.7,        192.0.2.6",
        "2001:db8::/32,   2001:db8:ffff::1, 2001:db9::1",
        "[2001:db8::]/32, 2001:db8:ffff::1, 2001:db9::1",
        "::/0,            2001:db8::1,      192.0.2.1"
    })
    void blockIsBannedUntilItsBanEnds(String block, String inside, String outside) {
        one.change(CLIENTS, "{'ip':'" + block + "','banFor':'1h'}");

        assertThat(from(inside).status()).isEqualTo(429);
        assertThat(from(inside).number("Retry-After")).isEqualTo(3600);
        assertThat(from(outside).status()).isEqualTo(200);
        pass(60);
        assertThat(from(inside).status()).isEqualTo(200);
        assertThat(one.read(CLIENTS).get("bans")).isEmpty();
    }

    @Test
    void bannedBlockIsShownSparesTheExemptAndCanBeLifted() {
        one.change(CLIENTS, "{'ip':'203.0.113.0/24','banFor':'1h'}");

        assertThat(one.read(CLIENTS, "/bans/0/client")).isEqualTo("203.0.113.0/24");
        assertThat(one.read(CLIENTS + "?ip=203.0.113.9").toString()).contains("203.0.113.0/24", "bannedUntil");
        assertThat(from("203.0.113.200").status()).isEqualTo(200);

        ok(one.delete(CLIENTS + "?ip=203.0.113.0/24&what=ban"));
        assertThat(from("203.0.113.9").status()).isEqualTo(200);
    }

    @Test
    void historySaysWhenWhoAndWhatAndNeverAWholeKey() {
        one.change(API, "{'limit':'5/h'}");
        one.change(CLIENTS, "{'client':'secret-api-key','plan':'paid'}");
        one.change(API, "{'limit':'9/h','for':'1m'}");

        JsonNode history = one.read(OVERVIEW).get("history");

        String until = clock.instant().plusSeconds(60).toString();
        assertThat(((ObjectNode) history.get(0)).without("id"))
                .isEqualTo(json("""
                {'when':'%s','who':'an unauthenticated caller','what':'set rule api: limit 5/h -> 9/h until %s',
                 'action':'set','kind':'rule','name':'api','scope':'fleet','before':{'limit':'5/h'},
                 'after':{'limit':'9/h'},'until':'%s','undoAt':'ratelimit'}""".formatted(clock.instant(), until, until)));
        assertThat(history.at("/1/what").asString()).isEqualTo("set assignment sec***: plan paid");
        assertThat(history.toString()).doesNotContain("secret-api-key");
    }

    @Test
    void changesAreUndoneNewestFirstAndOnlyAtTheirOwnEndpoint() {
        String first = undoOf(API, "{'limit':'5/h'}");
        String second = undoOf(API, "{'limit':'9/h','for':'1h'}");
        String ban = undoOf(CLIENTS, "{'ip':'192.0.2.0/24','banFor':'1h'}");

        assertError(one.post(OVERVIEW, first), 400, "Undo later changes first");
        assertError(one.post(OVERVIEW, ban), 404, "no change");
        one.change(OVERVIEW, second);
        assertThat(values("limit")).containsExactly("5/h");
        one.change(OVERVIEW, first);
        one.change(CLIENTS, ban);

        assertThat(values("limit")).containsExactly("2/30d");
        assertThat(from("192.0.2.1").status()).isEqualTo(200);
    }

    /** Makes a change, and gives the body that undoes it. */
    private static String undoOf(String path, String change) {
        one.change(path, change);
        return "{'undo':'" + one.read(OVERVIEW, "/history/0/id") + "'}";
    }

    private static List<String> values(String... fields) {
        JsonNode rule = one.read(API);
        return List.of(fields).stream()
                .map(field -> rule.at("/" + field).asString())
                .toList();
    }

    private static Reply from(String address) {
        return one.app().get("/page", "X-Forwarded-For", address);
    }

    private static void pass(long minutes) {
        clock.advance(Duration.ofMinutes(minutes));
    }
}
