package dev.ratelimit.internal.live;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * One entry in up to three fields of the hash. Release 0.1.0 may share the hash. It reads only the first, drops the
 * whole of one that it does not understand, and knows nothing of time.
 *
 * @param basic the lasting values, as far as 0.1.0 understands them
 * @param full all lasting values, where there are more, and the basic text that was written with them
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

    /** {@code basicValues} are those of the lasting ones that 0.1.0 is to see. */
    static StoredEntry of(Layers layers, Map<String, String> basicValues) {
        String basic = EntryFormat.encode(basicValues);
        Map<String, String> full = layers.lasting().values();
        if (full.equals(basicValues)) {
            full.clear();
        } else {
            full.put(BASIC_THEN, basic);
        }
        return new StoredEntry(
                orNull(basic),
                orNull(EntryFormat.encode(full)),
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

    /** An operator on 0.1.0 may have edited or deleted the basic field since, and that counts too. */
    private Map<String, String> lasting() {
        Map<String, String> now = basic == null ? new TreeMap<>() : EntryFormat.pairs(basic);
        if (full == null) {
            return now;
        }
        Map<String, String> values = EntryFormat.pairs(full);
        String then = Objects.toString(values.remove(BASIC_THEN), "");
        Map<String, String> written = then.isEmpty() ? Map.of() : EntryFormat.pairs(then);
        // That release cannot drop one key, so it has deleted the entry, and may have made a new one.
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
