package dev.ratelimit.internal.provider;

import java.time.Duration;
import java.time.Instant;
import java.time.ZonedDateTime;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpHeaders;

/** Reads how long a provider wants to be left alone. Each wait is from zero to an hour, or null if no header gives one. */
record ProviderHeaders(HttpHeaders headers, Instant now) {

    private static final long LONGEST_MILLIS = Duration.ofHours(1).toMillis();
    // HTTP has whole seconds only, but some providers send "2.0".
    private static final Pattern NUMBER = Pattern.compile("\\d++(\\.\\d++)?");
    private static final Pattern GO_DURATION =
            Pattern.compile("(?=.)(?:%1$sh)?(?:%1$sm(?!s))?(?:%1$ss)?(?:%1$sms)?".formatted("(\\d++(?:\\.\\d++)?)"));
    private static final long[] GO_UNIT_MILLIS = {3_600_000, 60_000, 1000, 1};
    // As a number of seconds to wait, this would be 31 years.
    private static final double LEAST_EPOCH_SECONDS = 1e9;
    // Such as x-ratelimit-reset, x-ratelimit-reset-tokens and anthropic-ratelimit-requests-reset.
    private static final Pattern RESET_HEADER = Pattern.compile("rate-?limit.*-reset");
    private static final Pattern ZERO = Pattern.compile("0+(\\.0+)?");
    // The IETF's drafts have used each of these names.
    private static final Pattern NOTHING_LEFT = Pattern.compile("\\b(?:a|r|remaining)=0+(?![\\d.])");
    private static final Pattern WINDOW = Pattern.compile("\\b(?:w|t|reset)=(\\d++)");
    private static final Pattern QUOTED = Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|:[^:]*+:");
    private static final Pattern NEXT_POLICY = Pattern.compile(",(?!\\s*+\\w++=)");

    @Nullable
    Duration retryAfter() {
        for (String name : List.of("retry-after-ms", "x-ms-retry-after-ms")) {
            if (NUMBER.matcher(header(name)).matches()) {
                return bounded(Double.parseDouble(header(name)));
            }
        }
        String text = header(HttpHeaders.RETRY_AFTER);
        return NUMBER.matcher(text).matches() ? bounded(Double.parseDouble(text) * 1000) : until(date(text));
    }

    /**
     * Until the last of the quotas that have nothing left is renewed.
     *
     * @param tooMany whether the provider has said that some quota is spent, even if no header says which
     */
    @Nullable
    Duration untilRenewed(boolean tooMany) {
        List<String> resets = new ArrayList<>();
        headers.forEach((anyCase, values) -> {
            String name = anyCase.toLowerCase(Locale.ROOT);
            if (name.equals("ratelimit")) {
                NEXT_POLICY
                        .splitAsStream(QUOTED.matcher(String.join(",", values)).replaceAll(""))
                        .filter(NOTHING_LEFT.asPredicate())
                        .flatMap(policy -> WINDOW.matcher(policy).results().limit(1))
                        .forEach(window -> resets.add(window.group(1)));
            } else if (RESET_HEADER.matcher(name).find()) {
                String left = header(name.replace("reset", "remaining"));
                if (left.isEmpty() ? tooMany : ZERO.matcher(left).matches()) {
                    resets.add(header(name));
                }
            }
        });
        return resets.stream()
                .flatMap(text -> Stream.ofNullable(reset(text)))
                .max(Comparator.naturalOrder())
                // A call can need more tokens than are left.
                .orElseGet(() -> tooMany ? reset(header("x-ratelimit-reset-tokens")) : null);
    }

    /** Seconds, a time since 1970, a date, or a duration such as {@code 6m0s}. */
    private @Nullable Duration reset(String text) {
        if (NUMBER.matcher(text).matches()) {
            double number = Double.parseDouble(text);
            double millis = number < LEAST_EPOCH_SECONDS * 1000 ? number * 1000 : number;
            return number < LEAST_EPOCH_SECONDS ? bounded(millis) : until(Instant.ofEpochMilli((long) millis));
        }
        Matcher parts = GO_DURATION.matcher(text);
        if (parts.matches()) {
            return bounded(IntStream.range(0, GO_UNIT_MILLIS.length)
                    .filter(unit -> parts.group(unit + 1) != null)
                    .mapToDouble(unit -> Double.parseDouble(parts.group(unit + 1)) * GO_UNIT_MILLIS[unit])
                    .sum());
        }
        try {
            return until(Instant.parse(text));
        } catch (DateTimeParseException notIso) {
            return until(date(text));
        }
    }

    private String header(String name) {
        return Objects.requireNonNullElse(headers.getFirst(name), "").strip();
    }

    private @Nullable Duration until(@Nullable Instant end) {
        if (end == null) {
            return null;
        }
        // The provider's clock may differ from ours.
        Duration wait = Duration.between(Objects.requireNonNullElse(date(header(HttpHeaders.DATE)), now), end);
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
