package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.OVERVIEW;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.Reply;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.StoreProcess;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.util.StringUtils;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.node.ObjectNode;

@Tag("servers")
class FleetViewTest implements OnAStore {

    private static final String ANN = "ann-0123456789abcdef";
    private static final String[] API = {"ratelimit.rules.api.path=/api/**", "ratelimit.rules.api.limit=100/min, 2/h"};

    @RestController
    static class Orders {
        @GetMapping("/orders/{id}")
        @RateLimited(value = "orders", limit = "1/h")
        public String order() {
            return "ok";
        }
    }

    @Test
    void anyInstanceAnswersForAll() {
        String[] rules = with(
                API, "ratelimit.rules.door.path=/door", "ratelimit.rules.door.key=ip", "ratelimit.rules.door.limit=0");
        try (StoreProcess store = startStore();
                Instance one = Instance.on(store, rules);
                Instance two = Instance.on(store, rules)) {
            one.calls(5, "/api/secret-path?secret-query", ANN);
            two.app().send("SECRET", "/api/x", "", "X-API-Key", ANN);
            one.call("/door", ANN);
            String id = self(one).get("id").asString();

            eventually(() -> {
                JsonNode overview = two.read(OVERVIEW);
                assertThat(overview.get("fleet")).isEqualTo(json("{'state':'shared'}"));
                assertThat(overview.at("/rules/api/fleetCounts"))
                        .isEqualTo(json("{'allowed':2,'refused':4,'wouldRefuse':0}"));
                assertThat(traffic(overview)).containsExactly(2L, 5L, 0L);
                assertThat(refusals(two, "client=" + ANN))
                        .hasSize(3)
                        .contains(json("{'rule':'api','plan':'free','limit':'2/h','outcome':'refused','method':'GET',"
                                + "'route':'/api/**','instance':'" + id + "','count':3}"))
                        .anyMatch(row -> row.get("method").asString().equals("OTHER"))
                        .anyMatch(row -> row.get("rule").asString().equals("door"));
            });
            assertThat(two.read(RULES + "api", "/fleetCounts/refused")).isEqualTo("4");
            JsonNode most = two.read(CLIENTS).get("fleetMostRefused");
            assertThat(most.get(0).get("client").asString()).isEqualTo("ann-***");
            assertThat(most.get(0).get("refusals").asInt()).isEqualTo(4);
            assertThat(refusals(two, "client=" + most.get(0).get("handle").asString()))
                    .hasSize(3);
            assertThat(refusals(two, "ip=127.0.0.1")).hasSize(3);
            assertThat(two.read(CLIENTS + "?client=" + most.get(1).get("handle").asString(), "/client"))
                    .isEqualTo("127.0.0.1");
            assertThat(refusals(two, "client=bob")).isEmpty();
            assertThat(fleetRecords(store))
                    .contains("/api/**")
                    .doesNotContainIgnoringCase("secret")
                    .doesNotContain("ann-0");

            two.app().bean(RateLimiter.class).resetAll();
            assertThat(refusals(two, "client=" + ANN)).hasSize(3);

            try (Instance odd = Instance.on(store, API)) {
                String oddId = self(odd).get("id").asString();
                eventually(() -> assertThat(one.read(OVERVIEW).get("instances"))
                        .hasSize(3)
                        .allMatch(it -> it.get("otherRules").asBoolean()
                                == it.get("id").asString().equals(oddId))
                        .noneMatch(it -> it.get("degraded").asBoolean()));
            }
            eventually(() -> assertThat(one.read(OVERVIEW).get("instances")).hasSize(2));
        }
    }

    @Test
    @RedisOnly
    void reportsComeOnceASecondHoweverManyRequestsThereAre() {
        try (RedisProcess redis = RedisProcess.start();
                Instance one = Instance.on(redis, "ratelimit.rules.api.path=/api", "ratelimit.rules.api.limit=0")) {
            long start = System.nanoTime();
            assertThat(one.calls(300, "/api", ANN)).doesNotContain(200);
            eventually(() -> assertThat(traffic(one.read(OVERVIEW))).containsExactly(0L, 300L, 0L));

            // Each report counts the rule's refusals and the chart's, which may span two steps.
            long seconds = Duration.ofNanos(System.nanoTime() - start).toSeconds();
            assertThat(redis.calls("hincrby")).isBetween(2L, 4 * (seconds + 2));
        }
    }

    @Test
    void withRedisGoneTwoInstancesAllowHalfEachAndAnswerForThemselves() {
        String[] rules = {
            "ratelimit.fallback-share=auto", "ratelimit.rules.api.path=/api", "ratelimit.rules.api.limit=6/h"
        };
        try (StoreProcess store = startStore();
                Instance one = Instance.on(store, rules);
                Instance two = Instance.on(store, rules)) {
            for (Instance each : List.of(one, two)) {
                eventually(() ->
                        assertThat(each.app().bean(FleetSize.class).lastSeen()).isEqualTo(2));
            }
            store.kill();

            assertThat(one.calls(4, "/api", ANN)).containsExactly(200, 200, 200, 429);
            assertThat(two.calls(4, "/api", ANN)).containsExactly(200, 200, 200, 429);

            JsonNode overview = one.read(OVERVIEW);
            assertThat(overview.at("/fleet/state").asString()).isEqualTo("cut-off");
            assertThat(overview.at("/fleet/problem").asString()).isNotEmpty();
            assertThat(overview.get("instances").findValuesAsString("silent"))
                    .containsExactlyInAnyOrder("false", "true");
            assertThat(traffic(overview)).containsExactly(3L, 1L, 0L);
            assertThat(one.read(CLIENTS).get("fleetMostRefused")).hasSize(1);
            Reply client = one.app().get(CLIENTS + "?client=" + ANN);
            assertThat(client.status()).isEqualTo(503);
            assertThat(client.json().at("/recentRefusals/0/rule").asString()).isEqualTo("api");
        }
    }

    @Test
    @RedisOnly
    void underAUserThatMayNotReportLimitsHoldAndTheEndpointSaysWhy() {
        try (RedisProcess redis = RedisProcess.start()) {
            redis.command("ACL", "SETUSER", "narrow", "on", ">pw", "~ops:{*", "~ops:live", "&*", "+@all");
            try (Instance one = Instance.inMemory(with(
                    API,
                    "ratelimit.redis.url=redis://narrow:pw@" + redis.address(),
                    "ratelimit.redis.timeout=10s",
                    "ratelimit.redis.key-prefix=ops"))) {
                assertThat(one.calls(3, "/api/x", ANN)).containsExactly(200, 200, 429);

                eventually(() -> assertThat(one.read(OVERVIEW, "/fleet/problem"))
                        .isEqualTo("this instance cannot report: the Redis user lacks a permission"));
                assertThat(one.read(OVERVIEW, "/store/degraded")).isEqualTo("false");
                assertThat(refusals(one, "client=" + ANN)).hasSize(1);
            }
        }
    }

    @Test
    void turnedOffItWritesNothing() {
        try (StoreProcess store = startStore()) {
            try (Instance one = Instance.on(store, with(API, "ratelimit.fleet.enabled=false"))) {
                one.calls(3, "/api/x", ANN);

                assertThat(one.read(OVERVIEW, "/fleet/state")).isEqualTo("off");
                assertThat(one.read(OVERVIEW).has("instances")).isFalse();
                assertThat(one.read(CLIENTS).has("fleetMostRefused")).isFalse();
                assertThat(one.mostRefused("api"))
                        .singleElement()
                        .satisfies(
                                row -> assertThat(row.get("refusals").asInt()).isPositive());
            }
            assertThat(fleetRecords(store)).isEmpty();
        }
    }

    @Test
    @RedisOnly
    void inMemoryItIsAFleetOfOneThatCountsEachRequestOnce() {
        try (Instance one = Instance.with(
                Orders.class,
                "ratelimit.rules.wide.path=/api/**",
                "ratelimit.rules.wide.limit=1/h",
                "ratelimit.rules.narrow.path=/api/{name}",
                "ratelimit.rules.narrow.limit=1/h",
                "ratelimit.rules.first.path=/trial",
                "ratelimit.rules.first.limit=0",
                "ratelimit.rules.first.shadow=true",
                "ratelimit.rules.second.path=/trial",
                "ratelimit.rules.second.limit=0",
                "ratelimit.rules.second.shadow=true",
                "ratelimit.rules.job.programmatic=true",
                "ratelimit.rules.job.limit=0")) {
            one.calls(2, "/api/x", ANN);
            one.call("/trial", ANN);
            one.calls(2, "/orders/7", ANN);
            one.app().bean(RateLimiter.class).tryAcquire("job", Client.of(ANN));
            one.change(CLIENTS, "{'client':'" + ANN + "','banFor':'1h'}");
            one.call("/api/x", ANN);

            eventually(() -> assertThat(traffic(one.read(OVERVIEW))).containsExactly(3L, 4L, 1L));
            assertThat(one.read(OVERVIEW, "/fleet/state")).isEqualTo("alone");
            assertThat(self(one).get("storeState").asString()).isEqualTo("up");
            assertThat(refusals(one, "client=" + ANN))
                    .extracting(row -> String.join(
                            " ",
                            row.path("rule").asString("-"),
                            row.get("outcome").asString(),
                            row.path("route").asString("-")))
                    .containsExactlyInAnyOrder(
                            "wide refused /api/**",
                            "narrow refused /api/{name}",
                            "first would-refuse /trial",
                            "second would-refuse /trial",
                            "orders refused /orders/{id}",
                            "job no-quota -",
                            "- banned -");
        }
    }

    private static JsonNode self(Instance instance) {
        return instance.read(OVERVIEW)
                .get("instances")
                .valueStream()
                .filter(it -> it.get("self").asBoolean())
                .findAny()
                .orElseThrow();
    }

    /** The hour's allowed, refused and would-be-refused requests. */
    private static List<Long> traffic(JsonNode overview) {
        return List.of("allowed", "refused", "wouldRefuse").stream()
                .map(line -> overview.at("/traffic/" + line)
                        .valueStream()
                        .mapToLong(JsonNode::asLong)
                        .sum())
                .toList();
    }

    /** Without their times. Rows that the start of a new period has split are joined again. */
    private static List<JsonNode> refusals(Instance instance, String query) {
        return instance
                .read(CLIENTS + "?" + query)
                .get("recentRefusals")
                .valueStream()
                .collect(Collectors.groupingBy(
                        row -> ((ObjectNode) row.deepCopy())
                                .remove(List.of("when", "since", "count", "countedAs", "retryAfterSeconds", "now")),
                        Collectors.summingInt(row -> row.get("count").asInt())))
                .entrySet()
                .stream()
                .<JsonNode>map(row -> row.getKey().put("count", row.getValue()))
                .toList();
    }

    private static String fleetRecords(StoreProcess store) {
        if (store instanceof PostgresProcess postgres) {
            return String.join(
                    "", postgres.sql("SELECT r::text FROM ratelimit.ratelimit_records r WHERE key LIKE '%fleet%'"));
        }
        RedisProcess redis = (RedisProcess) store;
        return ((List<?>) Objects.requireNonNull(redis.command("KEYS", "*fleet*")))
                .stream()
                        .map(String::valueOf)
                        .map(key -> key
                                + ("zset".equals(redis.command("TYPE", key))
                                        ? redis.command("ZRANGE", key, "0", "-1")
                                        : redis.command("HGETALL", key)))
                        .collect(Collectors.joining());
    }

    private static String[] with(String[] some, String... more) {
        return StringUtils.concatenateStringArrays(some, more);
    }
}
