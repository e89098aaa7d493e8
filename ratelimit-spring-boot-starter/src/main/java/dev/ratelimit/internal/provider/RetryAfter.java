package dev.ratelimit.internal.provider;

import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads how long a provider wants to be left alone. */
final class RetryAfter {

    private static final long LONGEST_MILLIS = Duration.ofHours(1).toMillis();
    // HTTP has whole seconds only, but some providers send "2.0".
    private static final Pattern NUMBER = Pattern.compile("\\d++(\\.\\d++)?");

    private static final Pattern GO_DURATION =
            Pattern.compile("(?=.)(?:%1$sh)?(?:%1$sm(?!s))?(?:%1$ss)?(?:%1$sms)?".formatted("(\\d++(?:\\.\\d++)?)"));
    private static final long[] GO_UNIT_MILLIS = {3_600_000, 60_000, 1000, 1};

    // As a number of seconds to wait, this would be 31 years.
    private static final double LEAST_EPOCH_SECONDS = 1e9;

    private RetryAfter() {}

    /** From zero to an hour; null if the headers are missing or mean nothing. */
    static @Nullable Duration in(HttpHeaders headers, Instant now) {
        for (String name : List.of("retry-after-ms", "x-ms-retry-after-ms")) {
            String millis = header(headers, name);
            if (NUMBER.matcher(millis).matches()) {
                return bounded(Double.parseDouble(millis));
            }
        }
        String text = header(headers, HttpHeaders.RETRY_AFTER);
        return NUMBER.matcher(text).matches()
                ? bounded(Double.parseDouble(text) * 1000)
                : until(date(text), headers, now);
    }

    /** The same for a quota's reset: seconds, a time since 1970, a date, or a duration such as {@code 6m0s}. */
    static @Nullable Duration reset(String text, HttpHeaders headers, Instant now) {
        if (NUMBER.matcher(text).matches()) {
            double number = Double.parseDouble(text);
            double millis = number < LEAST_EPOCH_SECONDS * 1000 ? number * 1000 : number;
            return number < LEAST_EPOCH_SECONDS
                    ? bounded(millis)
                    : until(Instant.ofEpochMilli((long) millis), headers, now);
        }
        Matcher parts = GO_DURATION.matcher(text);
        if (parts.matches()) {
            return bounded(IntStream.range(0, GO_UNIT_MILLIS.length)
                    .filter(unit -> parts.group(unit + 1) != null)
                    .mapToDouble(unit -> Double.parseDouble(parts.group(unit + 1)) * GO_UNIT_MILLIS[unit])
                    .sum());
        }
        try {
            return until(Instant.parse(text), headers, now);
        } catch (DateTimeParseException notIso) {
            return until(date(text), headers, now);
        }
    }

    static String header(HttpHeaders headers, String name) {
        return Objects.requireNonNullElse(headers.getFirst(name), "").strip();
    }

    private static @Nullable Duration until(@Nullable Instant end, HttpHeaders headers, Instant now) {
        if (end == null) {
            return null;
        }
        // The provider's clock may differ from ours.
        Duration wait = Duration.between(Objects.requireNonNullElse(date(header(headers, HttpHeaders.DATE)), now), end);
        return bounded(wait.toSeconds() * 1000.0 + wait.toMillisPart());
    }

    private static Duration bounded(double millis) {
        return Duration.ofMillis(Math.max(0, Math.min(Math.round(millis), LONGEST_MILLIS)));
    }

    private static @Nullable Instant date(String text) {
        // Spring reads all three forms of an HTTP date, except for the day that asctime pads with a space.
        HttpHeaders parser = new HttpHeaders();
        parser.set(HttpHeaders.DATE, text.replace("  ", " 0"));
        try {
            ZonedDateTime date = parser.getFirstZonedDateTime(HttpHeaders.DATE);
            return date == null ? null : date.toInstant();
        } catch (IllegalArgumentException junk) {
            return null;
        }
    }
}
