package dev.ratelimit.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertTimeoutPreemptively;

import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.rules.PathList;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Whatever is typed gives a result, or a short refusal on one line that names the place. */
class FuzzedSettingsTest {
    private static final List<String> PIECES = List.of(
            "0",
            "1",
            "60",
            "1,000",
            ",000",
            "_000",
            "999999999999999999",
            "1.5",
            "/",
            "/s",
            "/min",
            "5/h",
            " per ",
            " burst ",
            "M",
            "d",
            "ms",
            "PT",
            "P",
            "S",
            "-",
            "unlimited",
            "ip",
            "global",
            "header:",
            "subnet:",
            "param:",
            "a",
            "#",
            ":",
            ",",
            ", ",
            " ",
            "\n",
            "\u00a0",
            "\0",
            "\ud83d",
            "\"",
            "'",
            "[",
            "]",
            "{",
            "}",
            "(",
            "\\",
            ".*",
            "%",
            "E-9",
            "?");

    static Stream<Named<Consumer<Setting>>> readers() {
        return Stream.of(
                Named.of("limits", FuzzedSettingsTest::limitsSurviveBeingWrittenOut),
                Named.of("keys", setting -> assertThat(KeyParser.parse(setting)).isNotEmpty()),
                Named.of(
                        "periods",
                        setting ->
                                assertThat(setting.millis(Periods.LONGEST)).isBetween(0L, Periods.LONGEST.toMillis())),
                Named.of(
                        "numbers", setting -> assertThat(setting.number(1, 100)).isBetween(1L, 100L)),
                Named.of("shares", setting -> assertThat(setting.share()).isPositive()),
                Named.of("paths", setting -> PathList.checked(setting, setting.items())),
                Named.of("lists", setting -> assertThat(setting.items()).noneMatch(String::isEmpty)));
    }

    @ParameterizedTest
    @MethodSource("readers")
    void randomTextIsReadOrRefused(Consumer<Setting> reader) {
        Random random = new Random(11);
        for (int i = 0; i < 3000; i++) {
            StringBuilder text = new StringBuilder();
            random.ints(1 + random.nextInt(6), 0, PIECES.size()).forEach(piece -> text.append(PIECES.get(piece)));
            readOrRefuse(reader, text.toString());
        }
    }

    /** A pattern that backtracks would need minutes for these, and one that recurses would run out of stack. */
    @ParameterizedTest
    @MethodSource("readers")
    void longRunsAreReadOrRefused(Consumer<Setting> reader) {
        List<String> texts = List.of(
                "1,000" + " ".repeat(200_000) + "!",
                "[" + ":".repeat(200_000),
                "{".repeat(200_000),
                "/" + "[".repeat(200_000),
                "1" + ",000".repeat(20_000),
                "1/s" + " burst 1".repeat(20_000) + ",000",
                "a".repeat(200_000) + ":",
                "PT" + "1".repeat(200_000));
        assertTimeoutPreemptively(Duration.ofSeconds(30), () -> texts.forEach(text -> readOrRefuse(reader, text)));
    }

    private static void readOrRefuse(Consumer<Setting> reader, String text) {
        try {
            reader.accept(setting(text));
        } catch (InvalidSettingException refusal) {
            assertThat(refusal.getMessage())
                    .startsWith("The place ")
                    .hasSizeLessThan(500)
                    .doesNotContain("\n", "\0");
        }
    }

    private static void limitsSurviveBeingWrittenOut(Setting setting) {
        Limits limits = LimitsParser.parse(setting);
        assertThat(LimitsParser.parse(setting(limits.toString()))).isEqualTo(limits);
    }

    private static Setting setting(String text) {
        return new Setting("The place", Setting.Layer.PROPERTIES, text);
    }
}
