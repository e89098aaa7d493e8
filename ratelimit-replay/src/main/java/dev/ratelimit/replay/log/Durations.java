package dev.ratelimit.replay.log;

import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads durations such as {@code 0.25}, {@code 30000ms} and Go's {@code 1m30s}. */
final class Durations {

    private static final Map<String, Double> MILLIS =
            Map.of("h", 3.6e6, "m", 6e4, "s", 1e3, "ms", 1.0, "us", 1e-3, "µs", 1e-3, "μs", 1e-3, "ns", 1e-6);
    // NGINX lists the times of the servers that it tried, with ", " or " : " between them.
    private static final Pattern PART =
            Pattern.compile("\\G(\\d+(?:[.,]\\d+)?(?:[eE][-+]?\\d+)?) ?([mnuµμ]?s|m|h)?(?:, | ?: )?");
    private static final int LONGEST_MILLIS = 7 * 24 * 3600 * 1000;

    private Durations() {}

    static boolean hasUnit(String text) {
        return text.endsWith("s") && millis(text, 1) >= 0;
    }

    /** A unit in the text wins over the one that is expected. Negative if it is no duration. */
    static int millis(String text, double millisPerUnit) {
        Matcher part = PART.matcher(text);
        double millis = 0;
        while (part.find()) {
            millis += Double.parseDouble(part.group(1).replace(',', '.'))
                    * MILLIS.getOrDefault(String.valueOf(part.group(2)), millisPerUnit);
            if (part.end() == text.length()) {
                return (int) Math.min(Math.round(millis), LONGEST_MILLIS);
            }
        }
        return -1;
    }
}
