package dev.ratelimit.internal.model;

import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;

/**
 * {@code count} tokens every {@code periodMillis}, of which {@code capacity} can be saved up.
 *
 * @param periodMillis for a month, a typical one; for concurrent calls, how long a permit lasts unless it is renewed
 */
public record Limit(long count, long periodMillis, long capacity, Kind kind) {

    public static final long LARGEST_COUNT = 1_000_000_000;

    /** Just under 2^53: Redis scripts compute in doubles, which are exact up to there. */
    public static final long LARGEST_PRODUCT = 9_000_000_000_000_000L;

    public static final long PERMIT_LEASE_MILLIS = 20_000;

    private static final long LARGEST_MONTH = 1_000_000_000_000_000L;
    private static final long MOST_CONCURRENT = 1_000_000;
    private static final long NANOS_PER_MILLI = 1_000_000;
    private static final long LONGEST_REFILL_MILLIS = Duration.ofDays(3660).toMillis();

    public enum Kind {
        RATE,
        MONTH,
        CONCURRENT
    }

    public Limit {
        require(count >= 1 && capacity >= 1, "The count and the burst must be at least 1.");
        switch (kind) {
            case RATE -> checkRate(count, periodMillis, capacity);
            case MONTH -> require(count <= LARGEST_MONTH, "A month can have at most 1,000,000,000,000,000.");
            case CONCURRENT -> require(count <= MOST_CONCURRENT, "At most 1,000,000 calls can be concurrent.");
        }
    }

    public Limit(long count, long periodMillis, long capacity) {
        this(count, periodMillis, capacity, Kind.RATE);
    }

    public static Limit perMonth(long count) {
        return new Limit(count, Duration.ofDays(30).toMillis(), count, Kind.MONTH);
    }

    public static Limit concurrent(long count) {
        return new Limit(count, PERMIT_LEASE_MILLIS, count, Kind.CONCURRENT);
    }

    /** Tells this limit from a rule's others: {@code 1min}, {@code month} or {@code concurrent}. */
    public String period() {
        return kind == Kind.RATE ? Periods.format(periodMillis) : Names.of(kind);
    }

    /** This part of the limit, rounded up so that it never becomes zero. */
    public Limit scaled(BigDecimal share) {
        return new Limit(scale(count, share), periodMillis, scale(capacity, share), kind);
    }

    /** Multiplied as {@link #scaled} does, but no further than a valid limit with at most {@code most} tokens. */
    Limit scaledUpTo(BigDecimal factor, long most) {
        long largest = kind == Kind.CONCURRENT ? MOST_CONCURRENT : Math.min(most, LARGEST_PRODUCT / periodMillis);
        return new Limit(
                Math.min(scale(count, factor), Math.min(largest, periodMillis * NANOS_PER_MILLI)),
                periodMillis,
                Math.min(scale(capacity, factor), largest),
                kind);
    }

    /** The most that one correction may add, which keeps the arithmetic in range: ten years of refill. */
    public long largestDebt() {
        if (kind == Kind.MONTH) {
            return LARGEST_MONTH;
        }
        long refill = (long) ((double) count * LONGEST_REFILL_MILLIS / periodMillis);
        return Math.min(LARGEST_PRODUCT / periodMillis, refill);
    }

    @Override
    public String toString() {
        if (kind == Kind.CONCURRENT) {
            return count + " concurrent";
        }
        String period = period();
        if (period.startsWith("1") && !Character.isDigit(period.charAt(1))) {
            period = period.substring(1);
        }
        return count + "/" + period + (capacity == count ? "" : " burst " + capacity);
    }

    private static void checkRate(long count, long periodMillis, long capacity) {
        long larger = Math.max(count, capacity);
        require(larger <= LARGEST_COUNT, "The count and the burst can be at most 1,000,000,000.");
        require(
                periodMillis >= 1 && periodMillis <= Periods.LONGEST.toMillis(),
                "The period must be from 1ms to 366d.");
        require(
                larger <= LARGEST_PRODUCT / periodMillis,
                "Over this period the count and the burst can be at most " + LARGEST_PRODUCT / periodMillis + ".");
        require(count <= periodMillis * NANOS_PER_MILLI, "The rate can be at most 1,000,000 per millisecond.");
    }

    private static long scale(long amount, BigDecimal share) {
        return share.multiply(BigDecimal.valueOf(amount))
                .setScale(0, RoundingMode.CEILING)
                .longValue();
    }

    private static void require(boolean condition, String otherwise) {
        if (!condition) {
            throw new IllegalArgumentException(otherwise);
        }
    }
}
