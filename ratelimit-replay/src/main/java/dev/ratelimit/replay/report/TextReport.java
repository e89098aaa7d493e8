package dev.ratelimit.replay.report;

import dev.ratelimit.internal.text.Setting;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The report for a terminal. No character of a log's can move the cursor or start a line. */
public final class TextReport {

    private static final Pattern UP_TO_A_LINE = Pattern.compile("\\G(?=.{101})(.{1,100}) ");

    private TextReport() {}

    public static String of(Report report) {
        return Outline.of(report).stream()
                .map(block -> lines(block).map(Setting::oneLine).collect(Collectors.joining(System.lineSeparator())))
                .filter(text -> !text.isEmpty())
                .collect(Collectors.joining(System.lineSeparator().repeat(2)));
    }

    private static Stream<String> lines(Block block) {
        if (block instanceof Block.Heading heading) {
            return Stream.of(heading.text(), "-".repeat(heading.text().length()));
        } else if (block instanceof Block.Paragraph paragraph) {
            return wrapped(paragraph.text(), "");
        } else if (block instanceof Block.Items list) {
            return list.items().stream().flatMap(item -> wrapped("- " + item, "  "));
        } else if (block instanceof Block.Warnings warnings) {
            return warnings.items().stream().flatMap(item -> wrapped("Warning: " + item, "  "));
        } else if (block instanceof Block.Code code) {
            return code.lines().stream();
        } else if (block instanceof Block.Table table) {
            return table(table);
        }
        return Stream.empty();
    }

    private static Stream<String> wrapped(String text, String indent) {
        return UP_TO_A_LINE
                .matcher(Setting.oneLine(text))
                .replaceAll("$1\n" + indent)
                .lines();
    }

    private static Stream<String> table(Block.Table table) {
        String format = IntStream.range(0, table.rows().get(0).size())
                .mapToObj(column -> (table.isFigure(column) ? "%" : "%-")
                        + table.rows().stream()
                                .mapToInt(row -> row.get(column).length())
                                .max()
                                .orElseThrow() + "s")
                .collect(Collectors.joining("  "));
        return table.rows().stream()
                .map(row -> String.format(format, row.toArray()).stripTrailing());
    }
}
