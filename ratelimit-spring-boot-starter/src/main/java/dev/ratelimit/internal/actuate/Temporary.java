package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Layers;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A value that ends by itself.
 *
 * @param then the value that applies afterwards; null where that is the default, or there is none
 * @param next the end of that value, if it has one
 */
record Temporary(
        String until, @Nullable String then, @Nullable Temporary next) implements View {

    /** Those among an entry's values, by field name; null if there are none. {@code configured} is by stored key. */
    static @Nullable Map<String, Temporary> in(Layers layers, Map<String, String> configured) {
        Map<String, Temporary> found = new TreeMap<>();
        for (String key : layers.settings().keySet()) {
            found.compute(Api.fieldName(key), (field, none) -> of(key, layers, configured.get(key)));
        }
        return found.isEmpty() ? null : found;
    }

    private static @Nullable Temporary of(String key, Layers layers, @Nullable String configured) {
        long end = layers.endOf(key);
        Layers left = layers.at(end);
        return end == Layers.FOR_EVER
                ? null
                : new Temporary(Api.time(end), left.values().getOrDefault(key, configured), of(key, left, configured));
    }
}
