package dev.ratelimit.internal.fleet;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The stored form of a record: one line, with tabs between its fields. Readers ignore fields past those they know. */
final class Fields {

    private static final Pattern SEPARATOR = Pattern.compile("[\t\n]");

    private Fields() {}

    static String join(Object... fields) {
        return Stream.of(fields)
                .map(field -> SEPARATOR.matcher(field.toString()).replaceAll(" "))
                .collect(Collectors.joining("\t"));
    }

    static List<String> split(String line) {
        return List.of(line.split("\t", -1));
    }
}
