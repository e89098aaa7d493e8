package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.springframework.http.HttpHeaders;

/** The two lines of Boot recognise an optional parameter by different annotations. */
class ActuatorTest extends RunningShop {

    private static final String RULES = "/actuator/ratelimit";
    private static final String CLIENTS = "/actuator/ratelimitclients";
    private static final String OPERATOR = "Basic " + HttpHeaders.encodeBasicAuth("olga", "secret", null);

    @Test
    void rulesAreListedWithAndWithoutAPath() {
        Reply all = get(RULES);

        assertThat(all.json("$.store.type")).isEqualTo("redis");
        assertThat(all.json("$.rules.live.name")).isEqualTo("live");
        assertThat(get(RULES + "?path=/annotated").json("$.rules.*.name")).hasToString("[\"annotated\"]");
    }

    @Test
    void overrideNeedsOnlyTheFieldThatChanges() {
        assertThat(post(RULES + "/rules/live", "{\"limit\":\"7/h\"}")).isEqualTo(200);
        assertThat(get("/live").header("X-RateLimit-Limit")).isEqualTo("7");

        assertThat(send("DELETE", RULES + "/rules/live", "", "Authorization", OPERATOR)
                        .status())
                .isEqualTo(200);
        assertThat(get("/live").header("X-RateLimit-Limit")).isEqualTo("1");
    }

    @Test
    void clientIsBannedReadAndReset() {
        assertThat(get(CLIENTS).status()).isEqualTo(200);

        assertThat(post(CLIENTS, "{\"client\":\"ann\",\"banFor\":\"1h\"}")).isEqualTo(200);
        assertThat(getAs("ann", "/live").status()).isEqualTo(429);
        assertThat(get(CLIENTS + "?client=ann").json("$.bannedUntil")).isNotNull();

        assertThat(send("DELETE", CLIENTS + "?client=ann", "").status()).isEqualTo(403);
        assertThat(send("DELETE", CLIENTS + "?client=ann", "", "Authorization", OPERATOR)
                        .status())
                .isEqualTo(200);
        assertThat(getAs("ann", "/live").status()).isEqualTo(200);
    }

    @Test
    void repliesLeaveOutWhatIsAbsent() {
        assertThat(get(RULES + "/plans/free").body())
                .isEqualTo("{\"name\":\"free\",\"limit\":\"60/min\",\"source\":\"default\"}");
        assertThat(get(RULES).body())
                .contains("\"maxWait\":\"0s\"", "\"overridesNotApplied\":{}")
                .doesNotContain("null", "appliesTo");
        assertThat(get(CLIENTS + "?client=nobody&rule=live").body())
                .endsWith("\"plan\":\"free\",\"planSource\":\"unknown\",\"known\":false,\"similar\":[],"
                        + "\"rules\":{\"live\":{\"limit\":\"1/h\",\"remaining\":1,\"banned\":false,"
                        + "\"retryAfterSeconds\":0,\"resetAfterSeconds\":0}},\"ruledOut\":[],\"otherBans\":[],"
                        + "\"fleet\":{\"state\":\"shared\"},\"recentRefusals\":[]}");
    }

    @Test
    void largeBodyIsRefused() {
        assertThat(post(RULES + "/rules/live", "{\"limit\":\"" + "x".repeat(5_000_000) + "\"}"))
                .isEqualTo(413);
    }

    @Test
    void prometheusCountsDecisions() {
        for (int i = 0; i < 3; i++) {
            get("/metered");
        }

        assertThat(get("/actuator/prometheus").body())
                .containsPattern("ratelimit_decisions_total\\{outcome=\"allowed\",.*rule=\"metered\"} 2\\.0")
                .containsPattern("ratelimit_decisions_total\\{outcome=\"refused\",.*rule=\"metered\"} 1\\.0")
                .contains("ratelimit_store_latency_seconds_count");
    }

    private int post(String path, String json) {
        return send("POST", path, json, "Content-Type", "application/json", "Authorization", OPERATOR)
                .status();
    }
}
