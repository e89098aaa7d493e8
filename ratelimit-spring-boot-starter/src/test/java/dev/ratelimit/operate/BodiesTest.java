package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.PLANS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.ok;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.Reply;
import java.io.ByteArrayInputStream;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.core.env.Environment;

/** What is posted to the endpoints, and what they answer, in an application with JSON settings of its own. */
@Tag("servers")
class BodiesTest {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String LARGE = "{\"limit\":\"" + "x".repeat(5_000_000) + "\"}";
    private static final List<String> GOOD = List.of(
            RULES + "api {'limit':'5/s burst 9','key':'ip,param:u','plans':'paid=9/h;free=1/h','maxWait':'2s'}",
            RULES + "new {'path':'/n/{id:[0-9]+},/m/**','exclude':'/m/x','method':'GET','cost':2,'ban':'1h'}",
            PLANS + "free {'limit':'1,000/day, 5/s'}",
            CLIENTS + " {'client':'ann','banFor':'15m'}",
            CLIENTS + " {'ip':'2001:db8::1','plan':'paid'}");
    private static final List<String> SPLINTERS = List.of(
            "",
            "'",
            "\\",
            "\\u0000",
            "\\ud800",
            "\\n",
            "\u00e9",
            "{",
            "}",
            "[",
            "(",
            ",",
            ";",
            "=",
            ":",
            "/",
            "*",
            "%",
            "&",
            "#",
            " ",
            "0",
            "-1",
            "1e999",
            "9".repeat(19),
            "null",
            "','key':'",
            "','path':'",
            "','entryName':'",
            "','section':'",
            "x".repeat(9000),
            "{(".repeat(900));

    @AutoClose
    private static final Instance ONE = Instance.with(
            BadInputTest.CatchAll.class,
            "ratelimit.rules.api.path=/api",
            "spring.jackson.property-naming-strategy=SNAKE_CASE",
            "spring.jackson.default-property-inclusion=always");

    @Test
    void largeBodyIsRefusedWithTheLargestSize() {
        refusesLargeBodies(ONE.app().port());
        assertThat(ONE.post("/orders", LARGE).status())
                .as("the application's own routes")
                .isEqualTo(200);
    }

    @Test
    void managementPortAnswersAlike() {
        try (Instance one = Instance.inMemory(
                "management.server.port=0",
                "management.server.address=127.0.0.1",
                "spring.jackson.property-naming-strategy=SNAKE_CASE")) {
            int port = one.app().bean(Environment.class).getRequiredProperty("local.management.port", Integer.class);

            refusesLargeBodies(port);
            assertThat(ok(send("POST", port, PLANS + "free", BodyPublishers.ofString("{\"limit\":\"1/h\"}")))
                            .propertyNames())
                    .containsExactly("name", "limit", "source", "override", "appliesTo");
        }
    }

    @Test
    void repliesKeepTheirNamesAndLeaveOutWhatIsAbsent() {
        assertThat(ONE.read(OVERVIEW).propertyNames())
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
        assertThat(ONE.read(RULES + "api").propertyNames()).contains("maxWait").doesNotContain("limit", "appliesTo");
        assertThat(ONE.read(RULES + "api").get("counts").propertyNames())
                .containsExactly("allowed", "refused", "wouldRefuse");
        assertThat(ONE.read(CLIENTS + "?client=nobody").propertyNames())
                .containsExactly(
                        "client",
                        "handle",
                        "plan",
                        "known",
                        "similar",
                        "rules",
                        "ruledOut",
                        "otherBans",
                        "fleet",
                        "recentRefusals");
    }

    @ParameterizedTest
    @ValueSource(longs = {1, 2})
    void damagedBodyIsAppliedOrRefusedWithACause(long seed) {
        Random random = new Random(seed);
        Set<Integer> statuses = new HashSet<>();
        for (int round = 0; round < 400; round++) {
            String[] good = GOOD.get(random.nextInt(GOOD.size())).split(" ", 2);
            StringBuilder body = new StringBuilder(good[1]);
            for (int cuts = 1 + random.nextInt(2); cuts > 0; cuts--) {
                int at = random.nextInt(body.length());
                body.replace(at, at + random.nextInt(3), SPLINTERS.get(random.nextInt(SPLINTERS.size())));
            }

            Reply reply = ONE.post(good[0], body.toString());

            statuses.add(reply.status());
            assertThat(reply.status()).as("%s gave %s", body, reply.body()).isIn(200, 400, 404);
            if (reply.status() != 200) {
                assertThat(reply.json().path("error").asString(""))
                        .as(body.toString())
                        .hasSizeBetween(10, 1000)
                        .doesNotContain("java.");
            } else if (!good[0].equals(CLIENTS)) {
                assertThat(ONE.read(OVERVIEW).get("overridesNotApplied"))
                        .as(body.toString())
                        .isEmpty();
                ok(ONE.delete(good[0]));
            }
        }
        assertThat(statuses).contains(200, 400);
    }

    private static void refusesLargeBodies(int port) {
        BodyPublisher sized = BodyPublishers.ofString(LARGE);
        BodyPublisher chunked = BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(LARGE.getBytes(UTF_8)));
        for (BodyPublisher body : List.of(sized, chunked)) {
            assertError(send("POST", port, PLANS + "free", body), 413, "at most 512 KB");
            assertError(send("POST", port, CLIENTS, body), 413, "at most 512 KB");
            assertError(send("GET", port, OVERVIEW, body), 413, "at most 512 KB");
        }
    }

    private static Reply send(String method, int port, String path, BodyPublisher body) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .timeout(Duration.ofSeconds(30))
                .header("Content-Type", "application/json")
                .method(method, body)
                .build();
        return new Reply(
                HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join());
    }
}
