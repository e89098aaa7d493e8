package dev.ratelimit.internal.live;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.net.URLDecoder;
import java.net.URLEncoder;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Entries as they are stored: form-encoded, as in {@code limit=100%2Fmin&name=api}. */
public final class EntryFormat {

    private static final int LONGEST = 8192;

    /** The fields that say what an entry is about. The others say what it does. */
    public static final Set<String> IDENTIFYING = Set.of("name", "created", "label", "folded");

    private EntryFormat() {}

    static String encode(Map<String, String> values) {
        return new TreeMap<>(values)
                .entrySet().stream()
                        .map(pair -> pair.getKey() + "=" + URLEncoder.encode(pair.getValue(), UTF_8))
                        .collect(Collectors.joining("&"));
    }

    static Setting setting(Map<String, String> values, String key) {
        return new Setting(
                "The field '" + Setting.printable(key) + "'", Setting.Layer.LIVE, values.getOrDefault(key, ""));
    }

    static void checkLength(String text) {
        if (text.length() > LONGEST) {
            throw new InvalidSettingException(
                    "The override is too long.", "It can be at most " + LONGEST + " bytes, encoded.");
        }
    }

    static Map<String, String> pairs(String text) {
        Map<String, String> values = new TreeMap<>();
        try {
            for (String pair : text.split("&", -1)) {
                int equals = pair.indexOf('=');
                values.put(pair.substring(0, equals), URLDecoder.decode(pair.substring(equals + 1), UTF_8));
            }
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw new InvalidSettingException("The stored text is not form-encoded.", "Set it again, or delete it.");
        }
        return values;
    }
}
