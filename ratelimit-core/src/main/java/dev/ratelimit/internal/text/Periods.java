package dev.ratelimit.internal.text;

import java.math.BigDecimal;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Periods and durations as people type them: {@code min}, {@code 15m}, {@code 2 hours}, {@code PT30S}. */
public final class Periods {

    public static final Duration LONGEST = Duration.ofDays(366);

    private static final long SECOND = 1000;
    private static final long MINUTE = 60 * SECOND;
    private static final long HOUR = 60 * MINUTE;
    private static final long DAY = 24 * HOUR;
    private static final Pattern SIMPLE = Pattern.compile("(\\d{1,10}(?:\\.\\d{1,3})?)?\\s*([a-z]+)");

    private Periods() {}

    /**
     * Whole milliseconds, or -1 if the text is not that. A bare number is not: its unit would be a guess.
     *
     * @throws IllegalArgumentException if the unit is {@code M}
     */
    public static long parse(String text) {
        if (text.matches("[\\d.\\s]*M")) {
            throw new IllegalArgumentException(
                    "M could mean minutes or months. Write min for minutes. For a month, write month in a limit, and 30d elsewhere.");
        }
        Matcher simple = SIMPLE.matcher(text.toLowerCase(Locale.ROOT));
        try {
            if (!simple.matches()) {
                Duration iso = Duration.parse(text);
                return iso.equals(Duration.ofMillis(iso.toMillis())) ? iso.toMillis() : -1;
            }
            long unit = unit(simple.group(2));
            BigDecimal amount = simple.group(1) == null ? BigDecimal.ONE : new BigDecimal(simple.group(1));
            return unit < 0 ? -1 : amount.multiply(BigDecimal.valueOf(unit)).longValueExact();
        } catch (DateTimeParseException | ArithmeticException e) {
            return -1;
        }
    }

    /** In the largest unit that is exact, as {@link #parse} reads it. */
    public static String format(long millis) {
        if (millis == 0) {
            return "0s";
        } else if (millis % DAY == 0) {
            return millis / DAY + "d";
        } else if (millis % HOUR == 0) {
            return millis / HOUR + "h";
        } else if (millis % MINUTE == 0) {
            return millis / MINUTE + "min";
        }
        return millis % SECOND == 0 ? millis / SECOND + "s" : millis + "ms";
    }

    /** Whole seconds, rounded up, so that whoever waits that long has waited enough. */
    public static long seconds(long millis) {
        return -Math.floorDiv(-millis, SECOND);
    }

    private static long unit(String name) {
        return switch (name) {
            case "ms", "milli", "millis", "millisecond", "milliseconds" -> 1;
            case "s", "sec", "secs", "second", "seconds" -> SECOND;
            case "m", "min", "mins", "minute", "minutes" -> MINUTE;
            case "h", "hr", "hrs", "hour", "hours" -> HOUR;
            case "d", "day", "days" -> DAY;
            case "w", "week", "weeks" -> 7 * DAY;
            default -> -1;
        };
    }
}
