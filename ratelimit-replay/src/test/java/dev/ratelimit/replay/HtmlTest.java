package dev.ratelimit.replay;

import static dev.ratelimit.replay.Command.all;
import static dev.ratelimit.replay.Command.burst;
import static dev.ratelimit.replay.Command.get;
import static dev.ratelimit.replay.Command.line;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.testing.Browser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class HtmlTest {

    private static final String API = "rules.api.path=/api/**; rules.api.key=param:key; rules.api.limit=3/min";

    private final Command command;
    private final Path page;

    HtmlTest(@TempDir Path directory) {
        command = new Command(directory);
        page = directory.resolve("report.html");
    }

    @Test
    void showsTrafficPeaksAndTablesAndLoadsNothing() throws IOException {
        List<String> log = all(
                burst(4, get("10.0.0.1", 50)),
                burst(3, get("10.0.0.1", 109)),
                burst(2, get("10.0.0.1", 110)),
                burst(3, get("10.0.0.2", 0)));

        command.replay(API, log, "--html", page.toString(), "--suggest").text();

        assertThat(Files.readString(page))
                .contains(
                        "2026-01-31 12:00:50: 1 of 4 refused",
                        "class=\"limit\"",
                        "above it</span>: 1 of 2. The highest peak: 7.",
                        "A token bucket allows a peak above the line",
                        "Callers whom the whole rule refused: 1.",
                        "<td>10.0.0.1</td>",
                        "<pre>ratelimit.rules.api.limit: 5/min</pre>")
                .doesNotContain("<script", "src=", "href=", "url(");
    }

    @Test
    @Tag("servers")
    void inABrowserWarningsComeFirstAndThePageFitsAPhone() {
        List<String> log = IntStream.range(0, 200)
                .boxed()
                .flatMap(caller ->
                        burst(caller % 16 == 0 ? 4 + caller / 16 : 2, get("10.0.0." + caller, caller)).stream())
                .toList();
        command.replay(API + "; rules.login.path=/login", log, "--html", page.toString(), "--suggest")
                .text();

        try (Browser browser = new Browser()) {
            browser.resize(1100, 1900)
                    .open(page.toUri().toString())
                    .waitFor("h1 + .warning", "Warning: Rule 'api' counts by param:key, which is not in the log.")
                    .waitFor("table", "Callers Callers refused Limit Algorithm")
                    .waitFor("And 3 more.")
                    .screenshot("replay")
                    .resize(375, 1900)
                    .dark(true)
                    .screenshot("replay-phone");

            assertThat(browser.driver().executeScript("return document.documentElement.scrollWidth - innerWidth"))
                    .matches(overflow -> (Long) overflow <= 0);
            assertThat(browser.errors()).isEmpty();
        }
    }

    @Test
    void idsAreMaskedAndStayTextWhenShown() throws IOException {
        List<String> log =
                burst(4, line("10.0.0.1", 0, "GET /api/a?key=%3Cscript%3Esecret%1B%5B2J%0A%E2%80%AE$1%25s", 200));

        command.replay(API, log, "--html", page.toString()).text();
        assertThat(Files.readString(page)).contains("?scr***").doesNotContain("secret");

        String terminal = command.replay(API, log, "--html", page.toString(), "--show-ids")
                .out();
        assertThat(terminal).contains("<script>secret?[2j??$1%s");
        assertThat(Files.readString(page))
                .contains("&lt;script&gt;secret?[2j??$1%s")
                .doesNotContain("<script");
    }

    @Test
    void doesNotOverwriteALog() {
        String other = command.write("access.log.1", get("10.0.0.1", 0));

        Command.Output output = command.replay(API, List.of(get("10.0.0.1", 1)), "--html", other);

        assertThat(output.status()).isEqualTo(2);
        assertThat(Path.of(other)).hasContent(get("10.0.0.1", 0));
    }
}
