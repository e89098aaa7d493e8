package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.json;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Reply;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

/** What the server does for the dashboard. */
@Tag("servers")
class DashboardEndpointTest {

    private static final String PAGE = "/actuator/ratelimitui";
    private static final String INSTANCE = "X-RateLimit-Instance";
    private static final String CLIENT = "X-RateLimit-Client";
    private static final App APP = App.start(
            Echo.class,
            "management.endpoints.web.exposure.include=*",
            "management.endpoints.access.default=unrestricted",
            "management.endpoints.web.cors.allowed-origins=https://admin.example",
            "management.endpoints.web.cors.allowed-methods=GET,POST",
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.client.unlisted=client",
            "ratelimit.region-share=0.5",
            "ratelimit.rules.api.path=/api/**",
            "ratelimit.rules.api.limit=10/h, 100/day",
            "ratelimit.rules.api.plans.paid=40/h");
    private static final Instance ONE = new Instance(APP);

    @AfterAll
    static void stop() {
        APP.close();
    }

    @Test
    void pageMayLoadNothingButItsOwnFilesAndMayNotBeFramed() {
        Reply page = APP.get(PAGE, "Accept", "text/html");

        assertThat(page.body()).contains("src=\"ratelimitui/app.js\"").doesNotContain("http");
        assertThat(page.header("Content-Security-Policy"))
                .contains("default-src 'none'", "script-src 'self';", "frame-ancestors 'none'")
                .doesNotContain("unsafe");
        assertThat(APP.get(PAGE + "/uPlot.js").header("Content-Type")).startsWith("text/javascript");
    }

    @ParameterizedTest
    @ValueSource(strings = {"missing.js", "index.html", "DashboardEndpoint.class", "replies.d.ts", "..app.js", "app"})
    void servesNoOtherFile(String name) {
        assertThat(APP.get(PAGE + "/" + name).status()).isEqualTo(404);
    }

    @Test
    void withASlashAtItsEndThePageLinksToTheFilesBesideIt() {
        assertThat(APP.get(PAGE + "/").body()).contains("src=\"./app.js\"");
    }

    @Test
    void noLiveRuleClosesThePage() {
        ONE.change(RULES + "shut", "{'path':'/actuator/**','limit':'0'}");

        assertThat(APP.get("/actuator/beans").status()).isEqualTo(429);
        assertThat(APP.get(PAGE).status()).isEqualTo(200);
        assertThat(APP.get(PAGE + "/app.js").status()).isEqualTo(200);
        ok(ONE.delete(RULES + "shut"));
    }

    @Test
    void clientCanBeNamedInAHeaderAndHasAFigureForEachLimit() {
        ONE.call("/api/x", "a b+c");

        JsonNode each = ok(APP.get(CLIENTS + "?client=", CLIENT, "a%20b+c")).at("/rules/api/each");

        assertThat(each.findValuesAsString("limit")).containsExactly("5/h", "50/d");
        assertThat(each.findValuesAsString("remaining")).containsExactly("4", "49");
        assertError(APP.get(CLIENTS + "?client=", CLIENT, "100%"), 400, "percent-encoded");
    }

    @Test
    void onlyTheNamedInstanceTakesACall() {
        String id = APP.get(OVERVIEW).header(INSTANCE);
        assertThat(id).isEqualTo(ONE.read(OVERVIEW, "/instances/0/id"));

        assertError(APP.postJson(PLANS + "gold", "{\"limit\":\"8/h\"}", INSTANCE, "another"), 409, id);
        assertThat(APP.get(PLANS + "gold", INSTANCE, id).status()).isEqualTo(404);
    }

    @Test
    void limitsAreAlsoGivenAsWrittenSoThatAnEditDoesNotShrinkThemTwice() {
        JsonNode rule = ONE.change(RULES + "api", "{'maxWait':'0s'}");

        assertThat(rule.at("/plans/paid").asString()).isEqualTo("20/h");
        assertThat(rule.get("plansAsWritten")).isEqualTo(json("{'paid':'40/h'}"));
        assertThat(rule.get("override")).isEqualTo(json("{'maxWait':'0s'}"));
        assertThat(ONE.read(PLANS + "free", "/limitAsWritten")).isEqualTo("60/min");
    }

    @Test
    void siteThatTheEndpointsCorsSettingsNameMayStillWrite() {
        ok(APP.postJson(
                RULES + "api",
                "{\"maxWait\":\"0s\"}",
                "Origin",
                "https://admin.example",
                "Sec-Fetch-Site",
                "cross-site"));
    }
}
