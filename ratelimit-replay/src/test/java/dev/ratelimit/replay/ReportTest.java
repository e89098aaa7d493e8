package dev.ratelimit.replay;

import static dev.ratelimit.replay.Command.all;
import static dev.ratelimit.replay.Command.burst;
import static dev.ratelimit.replay.Command.get;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a reader learns first, and whom the report names. */
class ReportTest {

    private static final String API = "rules.api.path=/api/**; rules.api.key=ip; rules.api.limit=2/min";
    private static final String LINE = get("10.0.0.1", 0);

    private final Command command;

    ReportTest(@TempDir Path directory) {
        command = new Command(directory);
    }

    @Test
    void namesTheLogTheConfigurationAndTheAlgorithm() {
        command.config("application-prod", "rules.api.algorithm=sliding-log");
        String other = command.config("other", API);

        assertThat(command.replay(API, List.of(LINE), "--profile", "prod", "--compare", other)
                        .text())
                .startsWith("0 of 1 requests")
                .containsSubsequence(
                        "access.log. Configuration:",
                        "application.properties, with the profile prod.",
                        "Callers Callers refused Limit Algorithm",
                        "2/min sliding-log",
                        "2/min sliding-log 2/min token-bucket");
    }

    @Test
    void isNoAllClearWhenNoRuleIsMet() {
        assertThat(command.replay(API.replace("/api/", "/v1/"), List.of(LINE), "--suggest")
                        .text())
                .startsWith("Warning: No request met any rule")
                .contains("Rule 'api' met no request, so it is untried. It is for /v1/**.")
                .doesNotContain("would have been refused", "Limits that leave");
    }

    @Test
    void saysFirstWhyItsFiguresMayBeFarOff() {
        assertThat(command.replay(API, List.of(LINE + " 203.0.113.7")).text())
                .startsWith("Warning: 1 of the requests came with a forwarded address");
        assertThat(command.replay(API, List.of("junk", LINE)).text())
                .startsWith("Warning: 1 of 2 lines could not be read");
        assertThat(command.replay(API, List.of(LINE), "--field", "user=usr").text())
                .startsWith("Warning: --field user=usr found nothing");
        assertThat(command.replay(API + "; rules.api.shadow=true", burst(3, LINE))
                        .text())
                .containsSubsequence("0 of 3", "Further refusals by rules in shadow: 1.", "Log:");
    }

    @ParameterizedTest
    @ValueSource(ints = {5, 30, 55, 84})
    void saysFirstThatAPlainFileIsCutShort(int length) {
        List<String> log = all(burst(200, LINE), List.of(LINE.substring(0, length)));

        assertThat(command.replay(API, log).text()).matches("Warning: \\S+access.log is cut short at line 201.*");
        assertThat(command.json(API, log).get("exact").asBoolean()).isFalse();
    }

    @Test
    void namesAsManyRefusedCallersAsAreAskedFor() {
        List<String> log = IntStream.rangeClosed(1, 30)
                .boxed()
                .flatMap(caller -> burst(2 + caller, get("10.0.0." + caller, caller)).stream())
                .toList();

        assertThat(command.replay(API, log).text())
                .contains("10.0.0.21 23 21", "And 20 more. To name them, add --top all.")
                .doesNotContain("10.0.0.20 ");
        assertThat(command.json(API, log, "--top", "12").at("/rules/0/mostRefused"))
                .hasSize(12);
        assertThat(command.json(API, log, "--top", "all")
                        .at("/rules/0/mostRefused")
                        .valueStream()
                        .map(caller -> caller.get("refused").asInt()))
                .containsExactlyElementsOf(
                        IntStream.range(0, 30).mapToObj(i -> 30 - i).toList());
        assertThat(command.replay(API, log, "--top", "0").err()).contains("a number from 1, or all");
    }

    @Test
    void aSuggestionNamesWhomItRefuses() {
        List<String> others = IntStream.range(0, 100)
                .mapToObj(caller -> get("10.0.1." + caller, 0))
                .toList();

        assertThat(command.replay(API, all(others, burst(9, LINE)), "--suggest").text())
                .containsSubsequence("99% of callers", "Refused by api", "10.0.0.1 9 8", "99.9% of callers");
    }
}
