package dev.ratelimit.internal.store;

import java.time.Duration;
import java.util.List;

/**
 * One bucket's answer, describing it as the call left it.
 *
 * @param waitMillis if the charge fits, the delay until its turn; otherwise the time until it would fit
 * @param resetMillis the time until the bucket is full
 */
public record Reading(Status status, long remaining, long waitMillis, long resetMillis) {

    /** Times are cut off here, so that adding one to a clock never overflows. */
    public static final long FOREVER_MILLIS = Duration.ofDays(36_500).toMillis();

    /** The script sends the ordinal. */
    public enum Status {
        FITS,
        EXHAUSTED,
        BANNED
    }

    public boolean fits() {
        return status == Status.FITS;
    }

    public static boolean allFit(List<Reading> readings) {
        for (Reading reading : readings) {
            if (!reading.fits()) {
                return false;
            }
        }
        return true;
    }
}
