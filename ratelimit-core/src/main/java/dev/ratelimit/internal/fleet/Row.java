package dev.ratelimit.internal.fleet;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The stored form of a record: one line, with tabs between its fields. Readers ignore those past the ones they know. */
final class Row {

    private static final int MOST_FIELDS = 20;

    private Row() {}

    static String join(Object... fields) {
        return Stream.of(fields)
                .map(field -> field.toString().replace('\t', ' ').replace('\n', ' '))
                .collect(Collectors.joining("\t"));
    }

    /** Fields that an earlier release did not write are empty. */
    static List<String> split(String line) {
        return List.of((line + "\t".repeat(MOST_FIELDS)).split("\t", -1));
    }
}
