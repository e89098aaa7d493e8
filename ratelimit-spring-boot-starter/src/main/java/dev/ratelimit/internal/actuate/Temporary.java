package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.EntryFormat;
import dev.ratelimit.internal.live.Layers;
import java.time.Instant;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * A value that ends by itself.
 *
 * @param then the value that applies afterwards; null where that is the default, or there is none
 */
record Temporary(String until, @Nullable String then) implements View {

    /** Those among an entry's values, by field name; null if there are none. {@code configured} is by stored key. */
    static @Nullable Map<String, Temporary> in(Layers layers, Map<String, String> configured) {
        Map<String, Temporary> found = new TreeMap<>();
        for (String key : layers.values().keySet()) {
            long end = layers.endOf(key);
            if (end != Layers.FOR_EVER && !EntryFormat.IDENTIFYING.contains(key)) {
                String then = layers.at(end).values().getOrDefault(key, configured.get(key));
                found.put(
                        Replies.fieldName(key),
                        new Temporary(Instant.ofEpochMilli(end).toString(), then));
            }
        }
        return found.isEmpty() ? null : found;
    }
}
