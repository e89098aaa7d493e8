package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Reply;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.core.env.Environment;
import org.springframework.util.StringUtils;

@Tag("servers")
class LockOutTest {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String KEY = "operators-key";
    private static final String RULES = "/ratelimit/rules/";

    @Test
    void noLiveChangeClosesTheEndpoints() {
        try (Instance one = start()) {
            tryEveryWay(one, "/page", "http://127.0.0.1:" + one.app().port() + "/actuator");
        }
    }

    @Test
    void noLiveChangeClosesThemUnderCustomPaths() {
        try (Instance one = start(
                "server.servlet.context-path=/shop",
                "spring.mvc.servlet.path=/mvc",
                "management.endpoints.web.base-path=/manage")) {
            tryEveryWay(one, "/shop/mvc/page", "http://127.0.0.1:" + one.app().port() + "/shop/mvc/manage");
        }
    }

    @Test
    void noLiveChangeClosesThemOnAPortOfTheirOwn() {
        try (Instance one = start("management.server.port=0", "management.server.address=127.0.0.1")) {
            String port = one.app().bean(Environment.class).getProperty("local.management.port");
            String actuator = "http://127.0.0.1:" + port + "/actuator";

            // Here that path is the application's, and no way round its limits.
            tryEveryWay(one, OVERVIEW, actuator);

            assertError(send("POST", actuator + RULES + "all", "[]"), 400, "not a flat JSON object");
            assertError(send("POST", actuator + RULES + "all", "{'limt':'0'}"), 400, "'limt' is unknown");
        }
    }

    @Test
    void renamedEndpointsKeepTheirConfiguredLimitInBucketsOfTheirOwn() {
        try (Instance one = Instance.inMemory(
                "management.endpoints.web.base-path=/",
                "management.endpoints.web.path-mapping.ratelimit=limits",
                "ratelimit.rules.all.path=/**",
                "ratelimit.rules.all.limit=3/h")) {
            one.change("/limits/rules/all", "{'cost':3}");

            assertThat(one.app().statuses(2, "/page")).containsExactly(200, 429);
            assertThat(one.app().statuses(3, "/limits")).containsExactly(200, 200, 429);
        }
    }

    private static Instance start(String... properties) {
        return Instance.inMemory(StringUtils.concatenateStringArrays(
                properties, new String[] {"ratelimit.plans.free=1000/day", "ratelimit.rules.all.path=/**"}));
    }

    private static void tryEveryWay(Instance one, String page, String actuator) {
        String clients = "/ratelimitclients";
        String[][] changes = {
            {RULES + "wall", "{'path':'/**','limit':'0'}", ""},
            {RULES + "all", "{'limit':'0'}", ""},
            {RULES + "all", "{'cost':1001}", ""},
            {RULES + "all", "{'limit':'1/day','key':'global'}", ""},
            {"/ratelimit/plans/free", "{'limit':'0'}", ""},
            {clients, "{'ip':'127.0.0.1','banFor':'1d'}", "?ip=127.0.0.1&what=ban"},
            {clients, "{'client':'" + KEY + "','banFor':'1d'}", "?client=" + KEY + "&what=ban"},
            {RULES + "all", "{'cost':900,'ban':'1d'}", ""}
        };
        for (String[] change : changes) {
            ok(send("POST", actuator + change[0], change[1]));

            assertThat(one.calls(2, page, KEY)).as(change[1]).endsWith(429);
            ok(send("GET", actuator + "/ratelimit", ""));
            ok(send("GET", actuator + clients, ""));
            ok(send("DELETE", actuator + change[0] + change[2], ""));
        }

        // Were this to apply, the second call would wait for half an hour.
        ok(send("POST", actuator + RULES + "slow", "{'path':'/**','limit':'1/30min','maxWait':'1h'}"));
        ok(send("GET", actuator + "/ratelimit", ""));
        ok(send("DELETE", actuator + RULES + "slow", ""));
    }

    private static Reply send(String method, String url, String json) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url))
                .timeout(Duration.ofSeconds(30))
                .headers("Content-Type", "application/json", "X-API-Key", KEY)
                .method(method, HttpRequest.BodyPublishers.ofString(json.replace('\'', '"')))
                .build();
        return new Reply(
                HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join());
    }
}
