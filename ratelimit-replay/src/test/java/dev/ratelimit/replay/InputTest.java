package dev.ratelimit.replay;

import static dev.ratelimit.replay.Command.all;
import static dev.ratelimit.replay.Command.burst;
import static dev.ratelimit.replay.Command.get;
import static dev.ratelimit.replay.Command.line;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.Charset;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Logs and configuration files as people have them. */
class InputTest {

    private static final String RULES =
            "rules.api.path=/api/**; rules.api.limit=2/10s; rules.all.path=/**; rules.all.key=global; rules.all.limit=6/10s";
    private static final String YAML = "ratelimit:\n  rules:\n    api:\n      path: /api/**\n      limit: 1/h\n";
    private static final List<String> LOG = IntStream.range(0, 300)
            .mapToObj(i -> get("10.0.0." + i * i % 11, i / 5))
            .toList();

    private final Command command;
    private final String config;

    InputTest(@TempDir Path directory) {
        command = new Command(directory);
        config = command.config("application", RULES);
    }

    @Test
    void filesInAnyOrderZippedOrPipedGiveOneResult() throws IOException {
        List<String> shuffled = new ArrayList<>(LOG);
        Collections.shuffle(shuffled, new Random(1));
        ByteArrayOutputStream joined = new ByteArrayOutputStream();
        joined.write(zipped(shuffled.subList(0, 50)));
        joined.write(zipped(shuffled.subList(50, 100)));
        command.standardInput = joined.toByteArray();
        String zipped = command.write("access.log.2", zipped(shuffled.subList(100, 200)));
        String plain = command.write("access.log.1.gz", String.join("\n", shuffled.subList(200, 300)));

        assertThat(command.run("--config", config, "--json", plain, "-", zipped, command.write("empty.log", ""))
                        .json())
                .isEqualTo(command.json(RULES, LOG));
    }

    @ParameterizedTest
    @CsvSource({
        "UTF-8, '\ufeff', '\r\n'",
        "UTF-16LE, '\ufeff', '\r\n'",
        "UTF-16BE, '\ufeff', '\r'",
        "ISO-8859-1, '', ' \n\n'",
        "UTF-8, '', '\n\ufeff'"
    })
    void howALogWasSavedDoesNotMatter(String charset, String start, String lineEnd) {
        String text = start + String.join(lineEnd, LOG).replace("curl", "café");

        assertThat(command.run(
                                "--config",
                                config,
                                "--json",
                                command.write("saved.log", text.getBytes(Charset.forName(charset))))
                        .json())
                .isEqualTo(command.json(RULES, LOG));
    }

    @Test
    void readsPastTheHoleThatTruncationLeaves() {
        assertThat(command.json(RULES, all(List.of("\0".repeat(300_000) + LOG.get(0)), LOG.subList(1, 300))))
                .isEqualTo(command.json(RULES, LOG));
    }

    @Test
    void countsUnreadableLinesAndShowsTheFirstWithoutQuotingThem() {
        List<String> log = all(
                List.of(
                        LOG.get(0),
                        "",
                        "secret".repeat(50_000),
                        get("secret.example.com", 0),
                        LOG.get(0).replace("Jan", "secret"),
                        "{\"secret\":",
                        line("10.0.0.1", 0, "\\x16\\x03secret", 400)),
                burst(20, "secret"));

        assertThat(command.replay(RULES, log).text())
                .containsSubsequence(
                        "Skipped: 25 of 26",
                        "access.log:3: It is longer",
                        "access.log:4: Its address",
                        "access.log:5: Its time",
                        "access.log:6: It is not a whole JSON",
                        "access.log:7: Its request has no path")
                .doesNotContain("secret", "access.log:8");
    }

    @Test
    void saysWhenAFileIsCutShortRepeatedOrUnreadable() throws IOException {
        byte[] whole = zipped(LOG);
        String cut = command.write("cut.gz", Arrays.copyOf(whole, whole.length / 2));

        assertThat(command.replay(RULES, LOG, cut, command.write("copy.gz", whole), command.write("error.log", "oops"))
                        .text())
                .contains("cut.gz is cut short", "copy.gz has the same requests as", "error.log could be read");
    }

    @Test
    void aUsersNameCannotPassForTheAddress() {
        List<String> log = Stream.of("a 198.51.100.1 b c", "198.51.100.2 - -", "x 198.51.100.3 - y")
                .map(name -> line("10.0.0.1", 0, "GET /api/a", 200).replace("- - ", "- " + name + " "))
                .toList();

        assertThat(command.json("rules.api.path=/api/**; rules.api.key=ip", log)
                        .at("/rules/0/clients")
                        .asInt())
                .isEqualTo(1);
    }

    @Test
    void theRequestLineCountsAndNotARewrittenPath() {
        String line =
                "{'msec':1769860800,'remote_addr':'10.0.0.1','request':'GET /api/a HTTP/1.1','uri':'/index.html'}";

        assertThat(command.json(RULES, List.of(line.replace('\'', '"')))
                        .at("/rules/0/matched")
                        .asInt())
                .isEqualTo(1);
    }

    @Test
    void showsProgressOnlyOnATerminal() {
        List<String> log = burst(100_000, line("10.0.0.1", 0, "OPTIONS /", 200));
        assertThat(command.replay(RULES, log).err()).isEmpty();

        command.terminal = true;
        assertThat(command.replay(RULES, log).err())
                .contains("Reading: 100,000 lines", "Replaying: 100%")
                .endsWith(" \r");
    }

    @Test
    void readsProfilesImportsAndPlaceholders() {
        String log =
                command.write("access.log", String.join("\n", burst(9, line("10.0.0.1", 0, "GET /shop/api/a", 200))));
        command.write("shop-prod.yml", "ratelimit.rules.api.limit: ${NOT_SET_ANYWHERE:5}/h");
        command.write("limits.yml", YAML);
        String file = command.write("shop.yml", """
                spring.config.import: classpath:limits.yml
                server.servlet.context-path: /shop
                ratelimit.redis.url: ${NOT_SET_ANYWHERE}
                ---
                spring.config.activate.on-profile: costly
                ratelimit.rules.api.cost: 2
                """);

        assertThat(command.run("--config", file, log).text()).contains("8 of 9");
        assertThat(command.run("--config", file, "--profile", "prod", log).text())
                .contains("4 of 9");
        assertThat(command.run("--config", file, "--profile", "prod,costly", log)
                        .text())
                .contains("7 of 9");
        assertBad("The profile 'prd' has no settings", "--config", file, "--profile", "prd", log);
        assertBad("The profile 'Costly' has no settings", "--config", file, "--profile", "prod,Costly", log);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = ';',
            value = {"a & b; a,b", "a | b; a,b", "!dev; dev", "member; group"})
    void aProfileMayBeKnownOnlyToAnExpressionOrAGroup(String expression, String profiles) {
        String file = command.write("shop.yml", YAML + """
                spring.profiles.group.group: member
                ---
                spring.config.activate.on-profile: "%s"
                ratelimit.rules.api.cost: 1
                """.formatted(expression));

        assertThat(command.run("--config", file, "--profile", profiles, command.write("a.log", LOG.get(0)))
                        .text())
                .contains("0 of 1");
    }

    @Test
    void aConfigurationFileMayHaveAnyName() {
        String file = command.write("new rules, 50%; v1.2 (copy).yaml", YAML);

        assertThat(command.run("--config", file, command.write("access.log", String.join("\n", LOG)))
                        .text())
                .contains("1/h");
    }

    @Test
    void badInputEndsWithStatusTwoAndSaysWhy() {
        String log = command.write("access.log", LOG.get(0));

        assertBad("Missing required option: '--config", log);
        assertBad("missing.log does not exist", "--config", config, "missing.log");
        assertBad("missing.yml does not exist", "--config", "missing.yml", log);
        assertBad("must end in .yml", "--config", log, config);
        assertBad("The log is empty", "--config", config, "-");
        assertBad("junk.log:1: It is not in Common", "--config", config, command.write("junk.log", "junk"));
        assertBad("--field has the value 'colour=red'", "--config", config, "--field", "colour=red", log);
        assertBad(
                "ratelimit.rules.api.limit has the value 'often'",
                "--config",
                command.write("a.yml", YAML.replace("1/h", "often")),
                log);
        assertBad(
                "ratelimit.rules.api.limt is not a property",
                "--config",
                command.write("b.yml", YAML.replace("  limit", "  limt")),
                log);
        assertBad("line 6", "--config", command.write("c.yml", YAML + "     password: secret: x"), log);
        assertBad("nothing to replay", "--config", command.write("d.yml", "server.port: 80"), log);
        assertBad("cannot be written", "--config", config, "--html", log + "/report.html", log);
    }

    @Test
    void saysWhyAConfigurationThatLooksRightCannotBeLoaded() {
        String log = command.write("access.log", LOG.get(0));
        String properties = "ratelimit.rules.api.path=/api/**\n";

        assertBad("in lower case", "--config", command.write("a.YML", YAML), log);
        assertBad(
                "Save it as UTF-8", "--config", command.write("b.yml", ("# Café\n" + YAML).getBytes(ISO_8859_1)), log);
        assertBad("Save it as UTF-8", "--config", command.write("c.properties", properties.getBytes(UTF_16)), log);
        assertBad(
                "Line 3 has a no-break space",
                "--config",
                command.write("d.yml", YAML.replace("    api", "\u00a0 \u00a0 api")),
                log);
        assertThat(command.run("--config", command.write("e.yml", YAML.replace("1/h", "café")), log)
                        .err())
                .contains("'café'")
                .doesNotContain("UTF-8", "no-break");
    }

    @Test
    void saysWhatToDoWithAnArchiveOrAJsonArray() {
        String request = "{\"time\": 1769860800, \"ip\": \"10.0.0.1\", \"path\": \"/api/a\"}";
        String array = command.write("array.json", "[" + request + ", " + request + "]");

        assertBad("Unpack any other archive", "--config", config, command.write("logs.zip", "PK\3\4"));
        assertBad("array.json:1: It has more than one JSON object", "--config", config, array);
        assertThat(command.replay(RULES, List.of(request + ",", request + request), array)
                        .text())
                .contains("0 of 1 requests", "access.log:2: It has more than one JSON object", "jq -c");
    }

    @Test
    void showsPlansOnlyUnderARuleThatDependsOnThem() {
        assertThat(command.replay(RULES, LOG).text()).contains("Last refused").doesNotContain("Plan");
        assertThat(command.replay("rules.api.path=/api/**; plans.free=1/h", LOG).text())
                .containsSubsequence("Last refused Plan", "free");
    }

    private void assertBad(String message, String... arguments) {
        Command.Output output = command.run(arguments);
        assertThat(output.err()).contains(message).doesNotContain("\tat ", "secret");
        assertThat(output.status()).isEqualTo(2);
        assertThat(output.out()).isEmpty();
    }

    private static byte[] zipped(List<String> lines) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream zip = new GZIPOutputStream(bytes)) {
            zip.write((String.join("\n", lines) + "\n").getBytes(UTF_8));
        }
        return bytes.toByteArray();
    }
}
