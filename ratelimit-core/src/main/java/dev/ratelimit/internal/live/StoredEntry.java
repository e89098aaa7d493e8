package dev.ratelimit.internal.live;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One entry in the fields of the store.
 *
 * @param basic the lasting values
 * @param full only from release 0.2.0, which kept there the lasting values that 0.1.0 did not understand. The entry's
 *     next edit deletes it
 * @param temporary the layers that end
 */
record StoredEntry(
        @Nullable String basic,
        @Nullable String full,
        @Nullable String temporary) {

    static final StoredEntry NONE = new StoredEntry(null, null, null);

    private static final String FULL = "full-";
    private static final String TEMPORARY = "temporary-";
    private static final String BASIC_THEN = "basic";

    /** The name of the entry that a field of the hash belongs to. */
    static String entryOf(String field) {
        return field.startsWith(FULL)
                ? field.substring(FULL.length())
                : field.startsWith(TEMPORARY) ? field.substring(TEMPORARY.length()) : field;
    }

    static StoredEntry of(Layers layers) {
        return new StoredEntry(
                orNull(layers.lasting().encode()),
                null,
                orNull(layers.temporary().encode()));
    }

    /** With one field of the hash replaced. Null deletes. */
    StoredEntry with(String field, @Nullable String text) {
        if (field.startsWith(FULL)) {
            return new StoredEntry(basic, text, temporary);
        }
        return field.startsWith(TEMPORARY)
                ? new StoredEntry(basic, full, text)
                : new StoredEntry(text, full, temporary);
    }

    StoredEntry withoutTemporary() {
        return new StoredEntry(basic, full, null);
    }

    /** The fields of the hash that differ from the earlier ones. Empty text deletes. */
    Map<String, String> changesSince(StoredEntry earlier, String entry) {
        Map<String, String> texts = new HashMap<>();
        fields(entry).forEach((field, text) -> {
            if (!Objects.equals(text, earlier.fields(entry).get(field))) {
                texts.put(field, Objects.toString(text, ""));
            }
        });
        return texts;
    }

    private Map<String, @Nullable String> fields(String entry) {
        Map<String, @Nullable String> fields = new HashMap<>();
        fields.put(entry, basic);
        fields.put(FULL + entry, full);
        fields.put(TEMPORARY + entry, temporary);
        return fields;
    }

    /** Throws {@link InvalidSettingException} if the text is damaged. */
    Layers layers() {
        Map<String, String> lasting = lasting();
        Layers above = temporary == null ? Layers.NONE : Layers.decode(temporary);
        Layers below = lasting.isEmpty() ? Layers.NONE : Layers.NONE.with(lasting, Layers.FOR_EVER);
        return below.under(above).withMinutesSpeltOut();
    }

    /** The full field records the basic text that was written with it. An edit of the basic field since then counts. */
    private Map<String, String> lasting() {
        Map<String, String> now = basic == null ? new TreeMap<>() : EntryFormat.pairs(basic);
        if (full == null) {
            return now;
        }
        Map<String, String> values = EntryFormat.pairs(full);
        String then = Objects.toString(values.remove(BASIC_THEN), "");
        Map<String, String> written = then.isEmpty() ? Map.of() : EntryFormat.pairs(then);
        // Release 0.1.0 could not drop one key, so it had deleted the entry, and may have made a new one.
        if (!now.keySet().containsAll(written.keySet())) {
            return now;
        }
        now.entrySet().removeAll(written.entrySet());
        values.putAll(now);
        return values;
    }

    private static @Nullable String orNull(String text) {
        return text.isEmpty() ? null : text;
    }
}
