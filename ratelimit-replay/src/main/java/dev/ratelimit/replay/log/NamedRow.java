package dev.ratelimit.replay.log;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A line whose columns were named beforehand, by a format or a header.
 *
 * @param places each column's index, by its plain name and by its number
 */
record NamedRow(Map<String, Integer> places, List<String> values, Moment moment) implements Row {

    /** The first of two columns keeps their name. */
    static Map<String, Integer> places(List<String> names) {
        Map<String, Integer> places = new HashMap<>();
        for (int i = 0; i < names.size(); i++) {
            places.putIfAbsent(Row.plain(names.get(i)), i);
            places.put(Integer.toString(i + 1), i);
        }
        return places;
    }

    @Override
    public @Nullable String named(String name) {
        Integer place = places.get(name);
        return place == null || place >= values.size() ? null : values.get(place);
    }
}
