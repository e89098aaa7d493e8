package dev.ratelimit.replay;

import static dev.ratelimit.replay.Command.all;
import static dev.ratelimit.replay.Command.burst;
import static dev.ratelimit.replay.Command.get;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class ConditionsTest {

    private static final String API = "rules.api.path=/api/**; rules.api.key=ip; rules.api.limit=1/h; rules.api.";
    private static final String BARE =
            "{\"time\":\"2026-01-31T12:00:00Z\",\"ip\":\"203.0.113.1\",\"path\":\"/api/books\"}";
    private static final String FULL = """
            {"time":"2026-01-31T12:00:00Z","ip":"10.0.0.1","path":"/api/books?format=csv","user":"ann","plan":"paid",\
            "host":"eu.example.com:8443","http_x_tier":"gold","authorities":["A","B"],"org":"acme","flag":"on"}""";

    private final Command command;

    ConditionsTest(@TempDir Path directory) {
        command = new Command(directory);
    }

    @ParameterizedTest
    @CsvSource({
        "anonymous, 3",
        "plan:paid, 5",
        "authority:B, 5",
        "header:X-Tier=go*, 5",
        "param:format=csv, 5",
        "claim:org=acme, 5",
        "host:*.example.com, 5",
        "ip:10.0.0.0/8, 5",
        "bean:flag, 5"
    })
    void countsOnlyTheLinesThatMeetTheCondition(String term, int holds) {
        List<String> log = all(burst(3, BARE), burst(5, FULL));

        JsonNode when = command.json(API + "when=" + term, log);
        JsonNode unless = command.json(API + "unless=" + term, log);

        assertThat(when.at("/rules/0/matched").asInt()).isEqualTo(holds);
        assertThat(when.get("refused").asInt()).isEqualTo(holds - 1);
        assertThat(unless.get("refused").asInt()).isEqualTo(8 - holds - 1);
        assertThat(when.get("notes").toString()).doesNotContain("cannot tell");
    }

    @ParameterizedTest
    @CsvSource({
        "anonymous, user",
        "plan:paid, plan",
        "authority:B, authorities",
        "header:X-Key=secret, header:X-Key",
        "host:example.com, header:Host",
        "bean:flag, bean:flag"
    })
    void saysWhichTermTheLogCannotTell(String term, String field) {
        assertThat(command.replay(API + "when=" + term, burst(3, get("203.0.113.1", 0)))
                        .text())
                .contains("which the log cannot tell", "--field " + field + "=NAME")
                .doesNotContain("secret");
    }

    @Test
    void readsATermFromTheColumnThatItIsGiven() {
        assertThat(command.json(
                                API + "when=header:User-Agent=curl*",
                                burst(3, get("203.0.113.1", 0)),
                                "--field",
                                "header:User-Agent=9")
                        .get("refused")
                        .asInt())
                .isEqualTo(2);
    }
}
