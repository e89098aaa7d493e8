package dev.ratelimit.internal.store;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One bucket's answer, describing it as the call left it.
 *
 * @param balance the capacity less what is spent, which is negative for a bucket in debt
 * @param waitMillis if the charge fits, the delay until its turn; otherwise the time until it would fit
 * @param resetMillis the time until the bucket is full
 * @param outage null unless the shared store failed, so that this is the fallback's answer
 */
public record Reading(
        Status status,
        long balance,
        long waitMillis,
        long resetMillis,
        @Nullable Outage outage) {

    /** Times are cut off here, so that adding one to a clock never overflows. */
    public static final long FOREVER_MILLIS = Duration.ofDays(36_500).toMillis();

    /** The script sends the ordinal. */
    public enum Status {
        FITS,
        EXHAUSTED,
        BANNED,
        /** The store failed, and the rule fails open. */
        UNCHECKED,
        /** The store failed, and the rule fails closed. */
        UNAVAILABLE
    }

    /** Why the store did not answer, and the part of each limit that this instance allows meanwhile. */
    public record Outage(String reason, BigDecimal share) {}

    public Reading(Status status, long balance, long waitMillis, long resetMillis) {
        this(status, balance, waitMillis, resetMillis, null);
    }

    /** The tokens that can be had now. */
    public long remaining() {
        return status == Status.BANNED ? 0 : Math.max(0, balance);
    }

    public boolean degraded() {
        return outage != null;
    }

    /** Whether the figures are a bucket's. */
    public boolean counted() {
        return status != Status.UNCHECKED && status != Status.UNAVAILABLE;
    }

    public boolean fits() {
        return status == Status.FITS || status == Status.UNCHECKED;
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
