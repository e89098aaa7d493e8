package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.json;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.RedisProcess;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("servers")
class MetersAndHealthTest {

    private static final String SCRAPE = "/actuator/prometheus";
    private static final String HEALTH = "/actuator/health";

    @Test
    void scrapeAndHealthFollowTheStoreThroughAnOutage() {
        try (RedisProcess redis = RedisProcess.start();
                Instance one = Instance.on(
                        redis,
                        "ratelimit.plans.free=2/h",
                        "ratelimit.client.members.paid=gold",
                        "ratelimit.rules.api.path=/api/**",
                        "ratelimit.rules.trial.path=/trial",
                        "ratelimit.rules.trial.limit=0",
                        "ratelimit.rules.trial.shadow=true")) {
            one.calls(3, "/api/x", "plain");
            one.call("/api/x", "gold");
            one.call("/trial", "plain");
            one.change(CLIENTS, "{'client':'rogue','banFor':'1h'}");
            one.call("/api/x", "rogue");

            eventually(() -> assertThat(scrape(one))
                    .containsEntry("decisions_total{outcome=allowed,plan=free,rule=api}", 2.0)
                    .containsEntry("decisions_total{outcome=refused,plan=free,rule=api}", 1.0)
                    .containsEntry("decisions_total{outcome=allowed,plan=paid,rule=api}", 1.0)
                    .containsEntry("decisions_total{outcome=would-refuse,plan=free,rule=trial}", 1.0)
                    .containsEntry("decisions_total{outcome=banned,plan=none,rule=none}", 1.0)
                    .containsEntry("store_errors_total{kind=timeout}", 0.0)
                    .containsEntry("store_errors_total{kind=queue-full}", 0.0)
                    .containsEntry("fallbacks_total", 0.0)
                    .containsEntry("breaker_open", 0.0)
                    .containsEntry("waiting", 0.0));
            eventually(() -> {
                one.calls(2, "/api/x", "plain");
                assertThat(scrape(one).get("local_refusals_total")).isPositive();
            });
            assertThat(scrape(one).get("store_latency_seconds_count")).isGreaterThanOrEqualTo(4);
            assertThat(one.read(HEALTH).at("/components/ratelimit"))
                    .isEqualTo(json("{'status':'UP','details':{'type':'redis','state':'up','degraded':false}}"));

            redis.command("CONFIG", "SET", "maxmemory", "1");
            assertThat(one.call("/api/x", "gold").status()).isEqualTo(200);

            eventually(() -> assertThat(scrape(one))
                    .containsEntry("breaker_open", 1.0)
                    .containsEntry("store_errors_total{kind=error}", 1.0)
                    .containsEntry("fallbacks_total", 1.0));
            assertThat(one.read(HEALTH).at("/components/ratelimit/details"))
                    .isEqualTo(
                            json("{'type':'redis','state':'down','degraded':true,'problem':'Redis is out of memory'}"));
            assertError(one.post(RULES + "api", "{'limit':'9/h'}"), 503, "out of memory");

            redis.kill();
            assertThat(one.read(HEALTH).get("status").asString()).isEqualTo("UP");

            redis.restart();
            eventually(() -> assertThat(scrape(one)).containsEntry("breaker_open", 0.0));
            assertThat(one.read(HEALTH, "/components/ratelimit/details/degraded"))
                    .isEqualTo("false");
        }
    }

    @Test
    void inventedCallersAddNoSeriesAndDoNotCrowdOutTheMostRefused() {
        try (Instance one = Instance.inMemory(
                "ratelimit.memory.max-buckets=100",
                "ratelimit.client.plan-from=header:X-Plan",
                "ratelimit.client.trusted-proxies=127.0.0.1",
                "ratelimit.rules.api.path=/api/**",
                "ratelimit.rules.api.limit=1/h")) {
            one.calls(30, "/api/x", "heavy-0123456789abcdef");
            Set<String> series = scrape(one).keySet();

            for (int i = 0; i < 300; i++) {
                one.app().statuses(2, "/api/forged" + i, "X-API-Key", "forged" + i, "X-Plan", "forged" + i);
            }

            assertThat(scrape(one).keySet()).isEqualTo(series);
            assertThat(scrape(one).get("evictions_total")).isPositive();
            assertThat(one.mostRefused("api")).hasSize(50).first().satisfies(row -> {
                assertThat(row.get("client").asString()).isEqualTo("heav***");
                assertThat(row.get("refusals").asInt()).isEqualTo(29);
            });
        }
    }

    @Test
    void countersOfADeletedRuleOrPlanGoWithIt() {
        try (Instance one = Instance.inMemory("ratelimit.rules.api.path=/api")) {
            one.call("/api", "plain");
            Set<String> lasting = scrape(one).keySet();
            one.change(RULES + "brief", "{'path':'/brief','limit':'1/h'}");
            one.change(Instance.PLANS + "trial", "{'limit':'5/h'}");
            one.change(CLIENTS, "{'client':'guest','plan':'trial'}");
            one.calls(2, "/brief", "plain");
            one.call("/api", "guest");
            assertThat(scrape(one))
                    .containsEntry("decisions_total{outcome=refused,plan=free,rule=brief}", 1.0)
                    .containsEntry("decisions_total{outcome=allowed,plan=trial,rule=api}", 1.0);

            Instance.ok(one.delete(RULES + "brief"));
            Instance.ok(one.delete(CLIENTS + "?client=guest&what=plan"));
            Instance.ok(one.delete(Instance.PLANS + "trial"));

            assertThat(scrape(one).keySet()).isEqualTo(lasting);
            assertThat(one.mostRefused("brief")).isEmpty();
            one.change(RULES + "brief", "{'path':'/brief','limit':'1/h'}");
            one.call("/brief", "other");
            assertThat(one.read(RULES + "brief").get("counts"))
                    .isEqualTo(json("{'allowed':1,'refused':0,'wouldRefuse':0}"));
            assertThat(scrape(one)).containsEntry("decisions_total{outcome=refused,plan=free,rule=brief}", 0.0);
        }
    }

    @Test
    void countersStartAtZeroButThousandsOfRulesDoNotGetThousandsEach() {
        String[] rules = IntStream.range(0, 1500)
                .mapToObj(i -> "ratelimit.rules.r" + i + ".path=/r" + i)
                .toArray(String[]::new);
        try (Instance one = Instance.inMemory(rules)) {
            assertThat(scrape(one))
                    .containsEntry("decisions_total{outcome=blocked,plan=none,rule=none}", 0.0)
                    .hasSizeBetween(2000, 2020);

            one.change(RULES + "night", "{'path':'/night','limit':'1/h'}");

            assertThat(scrape(one))
                    .containsEntry("decisions_total{outcome=refused,plan=free,rule=night}", 0.0)
                    .hasSizeBetween(2000, 2020);
        }
    }

    /** Our samples by series, without the common prefix and the quotes. */
    private static Map<String, Double> scrape(Instance instance) {
        return Pattern.compile("^ratelimit_(\\S+) (\\S+)$", Pattern.MULTILINE)
                .matcher(instance.app().get(SCRAPE).body())
                .results()
                .collect(Collectors.toMap(
                        line -> line.group(1).replace("\"", ""), line -> Double.valueOf(line.group(2))));
    }
}
