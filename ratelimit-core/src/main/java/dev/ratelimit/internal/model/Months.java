package dev.ratelimit.internal.model;

import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import org.jspecify.annotations.Nullable;

/** When one month ends and the next begins: on the same day and at the same time of day, or on a short month's last. */
public final class Months {

    private static final LocalDateTime A_FIRST_AT_MIDNIGHT = LocalDateTime.parse("2000-01-01T00:00");
    private static final long MOST_CLOCK_SKEW_MILLIS = Duration.ofHours(12).toMillis();

    public static final Months UTC = new Months(ZoneOffset.UTC, null);

    private final ZoneId zone;
    private final LocalDateTime anchor;
    private volatile Around latest = new Around(0, 0, 0);

    /** The month that some moment lies in, and the end of the one after it, in milliseconds since 1970. */
    public record Around(long start, long end, long nextEnd) {}

    /** With no renewal, months are the calendar's. */
    public Months(ZoneId zone, @Nullable Instant renewal) {
        this.zone = zone;
        anchor = renewal == null
                ? A_FIRST_AT_MIDNIGHT
                : LocalDateTime.ofInstant(renewal, zone).truncatedTo(ChronoUnit.SECONDS);
    }

    public Months renewingFrom(Instant renewal) {
        return new Months(zone, renewal);
    }

    /** These months, or others if none of these ends then, as when a renewal date has changed in mid-month. */
    public Months endingAt(long millis) {
        return around(millis - 1).end() == millis ? this : renewingFrom(Instant.ofEpochMilli(millis));
    }

    public Around around(long millis) {
        Around known = latest;
        if (known.start() <= millis && millis < known.end()) {
            return known;
        }
        long month = ChronoUnit.MONTHS.between(anchor, LocalDateTime.ofInstant(Instant.ofEpochMilli(millis), zone)) - 2;
        while (start(month + 1) <= millis) {
            month++;
        }
        known = new Around(start(month), start(month + 1), start(month + 2));
        latest = known;
        return known;
    }

    /** The end of a month that was worked out from a duration, without the error that clocks and networks add. */
    public long exactEnd(long aboutMillis) {
        long end = around(aboutMillis - MOST_CLOCK_SKEW_MILLIS).end();
        return end - aboutMillis <= MOST_CLOCK_SKEW_MILLIS ? end : aboutMillis;
    }

    /** Always counted from the anchor, so that a renewal on the 31st comes back after February. */
    private long start(long month) {
        return anchor.plusMonths(month).atZone(zone).toInstant().toEpochMilli();
    }
}
