package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.HASH;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** A change does what its preview says, and an undo takes back that change alone. */
@Tag("servers")
class PreviewsTest extends TwoInstances {

    PreviewsTest() {
        super(
                "ratelimit.exempt=198.51.100.0/24",
                "ratelimit.plans.free=3/h",
                "ratelimit.plans.gold=5/h",
                "ratelimit.rules.api.path=/api/**",
                "ratelimit.rules.own.path=/own/**",
                "ratelimit.rules.own.limit=3/h",
                "ratelimit.rules.busy.path=/busy/**",
                "ratelimit.rules.busy.limit=0");
    }

    @AfterEach
    void revert() {
        Stream.of(OVERVIEW, RULES + "api", RULES + "own", PLANS + "gold").forEach(path -> ok(first.delete(path)));
    }

    @Test
    void aPreviewWritesNothingAndMeetsTheChecksOfTheWrite() {
        Object revision = redis.command("HGET", HASH, "revision");

        assertThat(effects(preview(RULES + "api", "'plans':'free=6/h','for':'10m'")))
                .containsExactly("plans.free: 3/h -> 6/h, 3/h");
        assertThat(effects(preview(OVERVIEW, "'mode':'off','scope':'instance'")))
                .containsExactly("mode: enforce -> off");
        assertThat(effects(preview(CLIENTS, "'ip':'192.0.2.0/24','banFor':'1h'")))
                .containsExactly("banned: - -> true, -");
        assertThat(effects(preview(CLIENTS, "'client':'ann','plan':'gold'"))).containsExactly("plan: - -> gold");
        assertThat(effects(ok(first.delete(OVERVIEW + "?preview=true")))).isEmpty();
        assertError(first.post(RULES + "api", "{'limit':'5/fortnight','preview':true}"), 400, "5/fortnight");
        assertError(first.delete(CLIENTS + "?client=ann&preview=true"), 400, "A reset has no preview");
        assertError(first.post(RULES + "api", "{'limit':'5/h','confirm':'yes'}"), 400, "'confirm'");

        assertThat(redis.command("HGET", HASH, "revision")).isEqualTo(revision);
        assertThat(first.read(OVERVIEW, "/mode")).isEqualTo("enforce");
    }

    @Test
    void aWriteIsRefusedIfSomeoneHasChangedWhatWasPreviewed() {
        String confirm = preview(RULES + "own", "'limit':'6/h'").get("confirm").asString();
        second.change(RULES + "own", "{'limit':'1/h'}");

        assertError(first.post(RULES + "own", "{'limit':'6/h','confirm':'" + confirm + "'}"), 412, "since the preview");

        JsonNode again = preview(RULES + "own", "'limit':'6/h'");
        assertThat(effects(again)).contains("plans.free: 1/h -> 6/h");
        assertThat(again.at("/latest/after/limit").asString()).isEqualTo("1/h");
    }

    @Test
    void anUndoOnAnyInstanceLeavesLaterChangesOfOtherFields() {
        first.change(RULES + "own", "{'limit':'4/h'}");
        String id = preview(RULES + "own", "'limit':'8/h','for':'10m'")
                .get("confirm")
                .asString();
        second.change(RULES + "own", "{'limit':'8/h','for':'10m','confirm':'" + id + "'}");
        second.change(RULES + "own", "{'shadow':true,'for':'10m'}");

        first.change(OVERVIEW, "{'undo':'" + id + "'}");

        JsonNode rule = first.read(RULES + "own");
        assertThat(rule.get("override")).isEqualTo(Instance.json("{'limit':'4/h','shadow':'true'}"));
        assertThat(rule.get("temporary").propertyNames()).containsExactly("shadow");
        assertError(first.post(OVERVIEW, "{'undo':'" + id + "'}"), 400, "cannot be undone");
    }

    @Test
    void everyEndIsShownAndGoingBackIsToldFromAChange() {
        first.change(OVERVIEW, "{'mode':'off'}");
        assertThat(preview(OVERVIEW, "'mode':'shadow'").get("revert")).isEmpty();
        assertThat(preview(OVERVIEW, "'mode':'enforce','for':'10m'").get("revert"))
                .isEqualTo(Instance.json("['mode']"));

        first.change(OVERVIEW, "{'mode':'shadow','for':'1h'}");
        assertThat(effects(preview(OVERVIEW, "'mode':'enforce','for':'10m'")))
                .containsExactly("mode: shadow, off -> enforce, shadow, off");
        JsonNode mode = first.change(OVERVIEW, "{'mode':'enforce','for':'10m'}").at("/temporary/mode");

        assertThat(mode.findValuesAsString("then")).containsExactly("shadow", "off");
    }

    @Test
    void aPlanReachesARuleOnlyOnceItsOverrideEnds() {
        first.change(RULES + "api", "{'plans':'gold=9/h','for':'1h'}");

        JsonNode preview = preview(PLANS + "gold", "'limit':'7/h'");

        assertThat(effects(preview)).containsExactly("limit: 5/h -> 7/h", "limit: 9/h, 5/h -> 9/h, 7/h");
        assertThat(preview.at("/effects/1/rule").asString()).isEqualTo("api");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            'limit':'2/h'                  | false
            'limit':'3/h,100/day'          | true
            'limit':'3/day'                | true
            'algorithm':'fixed-window'     | true
            'key':'ip'                     | true
            """)
    void aPreviewSaysWhenCountingStartsAfresh(String body, boolean afresh) {
        assertThat(preview(RULES + "own", body).get("afresh")).hasSize(afresh ? 1 : 0);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "127.0.0.*",
                "10.*",
                "10.0.0.x",
                "10.0.0",
                "203.0.113.1-203.0.113.9",
                "203.0.113.1 - 9",
                "203.0.113.300",
                "203.0.113.0/33",
                "192.0.2.1,192.0.2.2",
                "192.0.2.1 192.0.2.2",
                "2001:db8::1-2001:db8::9",
                "2001:db8::1, ::2",
                "alice, bob",
                "alice,bob",
                "ann@example.org; bob@example.org",
                "alice\\nbob",
                "de***",
                "de*** h_G2Yeoj",
                "h_G2Yeoj",
                "h_G2Yeoj2xHWAeKPibgg7NXQ,h_G2Yeoj2xHWAeKPibgg7NXA",
                "everyone"
            })
    void whatNamesNobodyCannotBeBannedOrMoved(String text) {
        for (String field : List.of("client", "ip", "account")) {
            assertError(first.post(CLIENTS, "{'" + field + "':'" + text + "','banFor':'1h'}"), 400, field);
            assertError(first.post(CLIENTS, "{'" + field + "':'" + text + "','plan':'gold'}"), 400, field);
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ann@example.org",
                "1.2.3rc",
                "h_short",
                "urn:org:1",
                "CN=ann,O=shop",
                "550e8400-e29b-41d4-a716-446655440000"
            })
    void anIdOfAnyOtherFormCanBeBanned(String id) {
        assertThat(effects(preview(CLIENTS, "'client':'" + id + "','banFor':'1h'")))
                .hasSize(1);
    }

    @Test
    void anExemptAddressCannotBeBanned() {
        assertError(first.post(CLIENTS, "{'ip':'198.51.100.7','banFor':'1h'}"), 400, "exempt");
    }

    @Test
    void aNewRuleListsItsOwnClientsAndInheritsNothingFromADeletedOne() {
        String body = "{'path':'/new/**','limit':'1/h','shadow':true}";
        // More of them, and more often, than the fleet reads of all rules together.
        IntStream.range(0, 210).forEach(client -> first.calls(2, "/busy/x", "busy-" + client));
        first.change(RULES + "new", body);
        first.calls(2, "/new/x", "earlier");
        eventually(() -> assertThat(wouldRefuse(second)).containsExactly("e***"));

        ok(first.delete(RULES + "new"));
        first.change(RULES + "new", body);

        assertThat(wouldRefuse(first)).isEmpty();
        assertThat(first.read(RULES + "new", "/fleetCounts/wouldRefuse")).isEqualTo("0");
        first.calls(1, "/new/x", "earlier");
        first.calls(2, "/new/x", "later");
        eventually(() -> {
            assertThat(wouldRefuse(second)).containsExactly("l***");
            assertThat(second.read(RULES + "new", "/fleetCounts/wouldRefuse")).isEqualTo("1");
        });
    }

    private static List<String> wouldRefuse(Instance instance) {
        return instance.app()
                .get(CLIENTS + "?rule=new")
                .json()
                .path("fleetMostRefused")
                .findValuesAsString("client");
    }

    private JsonNode preview(String path, String fields) {
        return first.change(path, "{" + fields + ",'preview':true}");
    }

    private static List<String> effects(JsonNode preview) {
        return preview.get("effects")
                .valueStream()
                .map(it ->
                        it.get("field").asString() + ": " + course(it.get("before")) + " -> " + course(it.get("after")))
                .toList();
    }

    private static String course(JsonNode stages) {
        return stages.valueStream()
                .map(stage -> stage.hasNonNull("value") ? stage.get("value").asString() : "-")
                .collect(Collectors.joining(", "));
    }
}
