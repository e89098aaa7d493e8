package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Buckets.Operation;
import java.nio.ByteBuffer;
import java.time.Duration;

/**
 * What was spent in one month. It follows its owner's calendar, so that there is one allowance between two renewal dates:
 * a new date that has passed begins a month, and any other change only moves the end.
 */
final class MonthCounter implements BucketAlgorithm {
    /** Dates this close are one renewal. A provider that renews on the 31st reports the 28th after February. */
    private static final long WOBBLE_MILLIS = Duration.ofHours(84).toMillis();

    /** Bounds a month whose date keeps creeping, as it does if the application gives the present time for it. */
    private static final long LONGEST_MILLIS = Duration.ofDays(35).toMillis();

    static final int FEW_FORMERS = 16;
    private static final long FORMERS_EVERY_MILLIS = 2000;

    private long start;
    private long end;
    private long used;
    private boolean open;
    private long takenOver;
    private long formersAskedAt;

    @Override
    public void advance(long now) {
        open &= now < end;
        used = open ? used : 0;
        takenOver = open ? takenOver : 0;
    }

    /** Now and then, since a change of rules can bring new {@link BucketSpec#formers}. */
    boolean mayLackFormerCounts(BucketSpec spec, long now) {
        boolean due = spec.formers().count() > 1
                && (spec.formers().count() <= FEW_FORMERS || !open || now - formersAskedAt >= FORMERS_EVERY_MILLIS);
        formersAskedAt = due ? now : formersAskedAt;
        return due;
    }

    /** What was charged to this bucket itself. */
    long ownCount(long now) {
        return open && now < end ? Math.max(0, used - takenOver) : 0;
    }

    /** Only a rise is added. Says whether there was one. */
    boolean takeOver(long formerCounts) {
        long rise = Math.max(0, formerCounts - takenOver);
        used += rise;
        takenOver += rise;
        return rise > 0;
    }

    @Override
    public BucketAlgorithm seenBy(Operation operation, BucketSpec spec, long now) {
        // A correction may bring a calendar that has been replaced since its call began.
        if (spec.isTally() || (open && operation == Operation.ADJUST)) {
            return this;
        }
        MonthCounter month = operation == Operation.PEEK || !open ? copy() : this;
        month.follow(spec.months().around(now));
        return month;
    }

    @Override
    public long spent() {
        return used;
    }

    @Override
    public long millisUntilSpent(long target, long now) {
        return used <= target ? 0 : end - now;
    }

    @Override
    public void spend(long tokens, long permit, long now) {
        used = open ? Math.min(used + tokens, Limit.LARGEST_PRODUCT) : 0;
    }

    @Override
    public void refund(long tokens, long permit, long spentAt) {
        used = Math.max(0, used - tokens);
    }

    /** It outlasts its end, so that a renewal that is a little late does not begin one more month. */
    @Override
    public long neededUntil(long now) {
        return open ? end + WOBBLE_MILLIS : now;
    }

    @Override
    public byte[] encode() {
        return ByteBuffer.allocate(5 * Long.BYTES)
                .putLong(start)
                .putLong(end)
                .putLong(used)
                .putLong(takenOver)
                .putLong(formersAskedAt)
                .array();
    }

    @Override
    public void decode(ByteBuffer bytes) {
        start = bytes.getLong();
        end = bytes.getLong();
        used = bytes.getLong();
        takenOver = bytes.getLong();
        formersAskedAt = bytes.getLong();
        open = true;
    }

    private void follow(Months.Around calendar) {
        if (!open) {
            start = Math.max(calendar.start(), end);
            open = true;
        } else if (calendar.start() > start + WOBBLE_MILLIS
                && Math.abs(calendar.end() - end) > WOBBLE_MILLIS
                && end < start + LONGEST_MILLIS) {
            start = calendar.start();
            used = 0;
        }
        long next = calendar.end() > start + WOBBLE_MILLIS ? calendar.end() : calendar.nextEnd();
        end = Math.min(next, start + LONGEST_MILLIS);
    }

    private MonthCounter copy() {
        MonthCounter copy = new MonthCounter();
        copy.start = start;
        copy.end = end;
        copy.used = used;
        copy.open = open;
        copy.takenOver = takenOver;
        return copy;
    }
}
