package dev.ratelimit.internal.fleet;

import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Something that is counted, as the store stores it. */
interface Row {

    /** The same on every instance, so that their counts add up. */
    String name();

    /** Lines that are stored beside the count. */
    default String lines() {
        return "";
    }

    /** The stored form of a record: one line, with tabs between its fields. Readers ignore those past the ones they know. */
    static String join(Object... fields) {
        return Stream.of(fields)
                .map(field -> field.toString().replace('\t', ' ').replace('\n', ' '))
                .collect(Collectors.joining("\t"));
    }

    static List<String> split(String line) {
        return List.of(line.split("\t", -1));
    }
}
