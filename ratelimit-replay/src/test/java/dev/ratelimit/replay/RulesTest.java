package dev.ratelimit.replay;

import static dev.ratelimit.replay.Command.all;
import static dev.ratelimit.replay.Command.burst;
import static dev.ratelimit.replay.Command.get;
import static dev.ratelimit.replay.Command.line;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class RulesTest {

    private static final String API = "rules.api.path=/api/**; rules.api.limit=";
    private static final String ANN = "203.0.113.1";
    private static final String BOB = "203.0.113.2";

    private final Command command;

    RulesTest(@TempDir Path directory) {
        command = new Command(directory);
    }

    @Test
    void saysHowManyWhoAndWhen() {
        List<String> log = all(
                burst(5, get(ANN, 0)),
                burst(9, get(BOB, 70)),
                List.of(get("203.0.113.3", 71), line(ANN, 0, "GET /", 200), "junk"));

        assertThat(command.replay(API + "3/min", log, "--json").out()).startsWith("""
                {"lines":17,"skipped":1,"requests":16,"refused":8,"rules":[\
                {"name":"api","matched":15,"refused":8,"clients":3,"clientsRefused":2,""");
        assertThat(command.replay(API + "3/min", log).text())
                .contains(
                        "8 of 16 requests (50.0%) would have been refused",
                        "api 15 8 53.3% 3 2 3/min",
                        "The worst minute began at 2026-01-31 12:01:00 and had 6.",
                        BOB + " 9 6 2026-01-31 12:01:10 " + ANN + " 5 2 2026-01-31 12:00:00",
                        "access.log:17: It is not in Common",
                        "@RateLimited",
                        "would have behaved differently");
    }

    @ParameterizedTest
    @CsvSource({"fixed-window, 0", "sliding-log, 5", "token-bucket, 4"})
    void runsEachAlgorithmOnTheLogsClock(String algorithm, int refused) {
        List<String> log = IntStream.of(11, 8, 9, 10, 8, 9, 11, 9, 10, 11)
                .mapToObj(second -> get(ANN, second))
                .toList();

        assertThat(refused(API + "5/10s; rules.api.algorithm=" + algorithm, log))
                .isEqualTo(refused);
    }

    @Test
    void listsTheTenMostRefusedThoughTheyComeLast() {
        List<String> log = IntStream.rangeClosed(1, 200)
                .boxed()
                .flatMap(n -> burst(n + 1, get("198.51.100." + n, n)).stream())
                .toList();

        JsonNode rule = command.json(API + "1/h", log).at("/rules/0");

        assertThat(rule.get("clientsRefused").asInt()).isEqualTo(200);
        assertThat(rule.get("mostRefused").findValuesAsString("refused"))
                .containsExactly("200", "199", "198", "197", "196", "195", "194", "193", "192", "191");
    }

    @Test
    void countsFailuresByTheLoggedStatus() {
        List<String> log = IntStream.range(0, 20)
                .mapToObj(second -> line(ANN, second, "POST /api/login", second < 15 ? 200 : 401))
                .toList();

        assertThat(refused(API + "3/h; rules.api.count=failures", log)).isEqualTo(2);
    }

    @Test
    void reportsDelaysWithoutSleeping() {
        JsonNode rule = command.json(API + "1/10min; rules.api.max-wait=30min", burst(6, get(ANN, 0)))
                .at("/rules/0");

        assertThat(rule.get("refused").asInt()).isEqualTo(2);
        assertThat(rule.get("delays")).hasToString("{\"requests\":3,\"meanMillis\":1200000,\"longestMillis\":1800000}");
    }

    @Test
    void aRefusedRequestChargesNoOtherRule() {
        List<String> log = all(burst(9, get(ANN, 0)), burst(2, get(BOB, 1)));

        JsonNode report = command.json(API + "2/h; rules.all.path=/**; rules.all.key=global; rules.all.limit=4/h", log);

        assertThat(report.get("refused").asInt()).isEqualTo(7);
        assertThat(report.at("/rules/1/refused").asInt()).isZero();
    }

    @Test
    void aShadowRuleReportsAndRefusesNothing() {
        JsonNode report = command.json(API + "2/h; rules.api.shadow=true", burst(5, get(ANN, 0)));

        assertThat(report.get("refused").asInt()).isZero();
        assertThat(report.at("/rules/0/refused").asInt()).isEqualTo(3);
    }

    @Test
    void concurrencyNeedsDurations() {
        List<String> timed = List.of(
                get(ANN, 0) + " rt=0.5", get(ANN, 2) + " rt=0.5", get(ANN, 4) + " rt=5.000", get(ANN, 5) + " rt=0.1");

        assertThat(refused(API + "1 concurrent", timed)).isEqualTo(1);
        assertThat(command.json(API + "1 concurrent", timed, "--logged-at-end")
                        .get("refused")
                        .asInt())
                .isEqualTo(2);
        assertThat(command.replay(API + "1 concurrent", burst(3, get(ANN, 0))).text())
                .contains("0 of 3", "3 of the requests had no duration");
    }

    @Test
    void saysWhenAKeyIsNotLogged() {
        String settings = API + "1/h; client.key=header:X-API-Key";
        List<String> log =
                List.of(get(ANN, 0) + " \"key-of-ann\"", get(ANN, 1) + " \"key-of-bob\"", get(ANN, 2) + " \"-\"");

        assertThat(command.replay(settings, log).text())
                .contains("2 of 3", "counts by header:X-API-Key, which is not in the log");
        assertThat(command.replay(settings, log, "--field", "header:x-api-key=10")
                        .text())
                .contains("0 of 3", "1 of the requests had none, and counted by address");
    }

    @Test
    void givesMembersTheirPlanAndMasksTheirIds() {
        String settings = "rules.api.path=/api/**; plans.free=1/h; plans.paid=3/h; client.members.paid=ann-the-payer";
        List<String> log = all(burst(4, get(ANN, 0).replace("- - ", "- ann-the-payer ")), burst(4, get(ANN, 0)));

        assertThat(command.replay(settings, log).text())
                .contains("4 of 8", "ann*** 4 1")
                .doesNotContain("payer");
        assertThat(command.replay(settings, log, "--json").out()).doesNotContain("payer");
        assertThat(command.replay(settings, log, "--show-ids").text()).contains("ann-the-payer 4 1");
    }

    @Test
    void anExemptPlanMeetsOnlyRulesThatCountFailures() {
        String settings = API + "1/h; rules.api.key=global; exempt-plans=paid; client.members.paid=ann";
        List<String> log = burst(4, line(ANN, 0, "GET /api/a", 401).replace("- - ", "- ann "));

        assertThat(refused(settings, log)).isZero();
        assertThat(refused(settings + "; rules.api.count=failures", log)).isEqualTo(3);
    }

    @Test
    void colleaguesShareTheAccountThatTheLogNames() {
        String settings = "rules.api.path=/api/**; rules.api.key=account; rules.api.limit=1/h";
        List<String> log = Stream.of("ann", "bob", "cat")
                .map(user -> get(ANN, 0).replace("- - ", "- " + user + " ") + " firm=acme")
                .toList();

        assertThat(command.replay(settings, log).text()).contains("0 of 3", "--field account=NAME");
        assertThat(command.replay(settings, log, "--field", "account=firm").text())
                .contains("2 of 3");
    }

    @Test
    void takesThePlanFromTheLog() {
        String settings = "rules.api.path=/api/**; plans.free=1/h; client.plan-from=claim:tier";
        List<String> log = burst(4, get(ANN, 0).replace("- - ", "- ann ") + " tier=paid");

        assertThat(command.replay(settings, log).text()).contains("3 of 4", "--field plan=NAME");
        assertThat(command.replay(settings, log, "--field", "plan=tier").text()).contains("0 of 4");
    }

    @ParameterizedTest
    @CsvSource({
        "param:user, /api/a?user=Ann, /api/b?x=%&user=%61nn+, /api/a?user=bob",
        "path:id, /api/ann, /api/%61nn;v=1, /api/bob"
    })
    void readsKeysFromTheRequest(String key, String first, String same, String other) {
        List<String> log = Stream.of(first, same, other)
                .map(target -> line(ANN, 0, "GET " + target, 200))
                .toList();

        assertThat(refused("rules.api.path=/api/{id}; rules.api.limit=1/h; rules.api.key=" + key, log))
                .isEqualTo(1);
    }

    @Test
    void believesOnlyTrustedProxies() {
        List<String> log = List.of(
                get("10.0.0.1", 0) + " \"9.9.9.9, " + ANN + "\"", get("10.0.0.1", 1) + " \"9.9.9.9, " + BOB + "\"");

        assertThat(refused(API + "1/h; client.trusted-proxies=10.0.0.0/8", log)).isZero();
        assertThat(command.replay(API + "1/h", log).text())
                .contains("1 of 2", "not in ratelimit.client.trusted-proxies");
    }

    @Test
    void exemptsAndBlocksAsTheFilterDoes() {
        List<String> log = all(
                burst(3, get(ANN, 0)),
                burst(2, get(BOB, 0)),
                burst(3, line("10.0.0.1", 0, "GET /actuator/health/liveness", 200)),
                burst(3, line("10.0.0.1", 0, "OPTIONS /api/books", 200)),
                burst(3, line("10.0.0.1", 0, "GET /api/%zz", 400)));

        JsonNode report =
                command.json("rules.all.path=/**; rules.all.limit=1/h; exempt=" + ANN + "; block=" + BOB, log);

        assertThat(report.get("refused").asInt()).isEqualTo(2);
        assertThat(report.get("blocked").asInt()).isEqualTo(2);
        assertThat(report.at("/rules/0/matched").asInt()).isZero();
    }

    @Test
    void comparesTwoConfigurations() {
        String proposed = command.config("proposed", API + "5/h; rules.search.path=/search; rules.search.limit=1/h");
        List<String> log = all(burst(5, get(ANN, 0)), burst(4, line(BOB, 0, "GET /search", 200)));

        assertThat(command.replay(API + "3/h", log, "--compare", proposed).text())
                .contains(
                        "Refusals go from 2 to 3. Newly refused: 3. No longer refused: 2.",
                        "api 2 0 0 1 3/h 5/h",
                        "search 0 3 1 0 no rule 1/h");
    }

    private int refused(String settings, List<String> log) {
        return command.json(settings, log).get("refused").asInt();
    }
}
