package dev.ratelimit.internal.store.memory;

import java.nio.ByteBuffer;

/** Two windows aligned to the clock. The earlier counts by as much of it as the last period still covers. */
final class SlidingCounter implements BucketAlgorithm {

    private final long period;
    private long start;
    private long elapsed;
    private long previous;
    private long current;

    SlidingCounter(long period) {
        this.period = period;
    }

    @Override
    public void advance(long now) {
        long window = now - Math.floorMod(now, period);
        if (window > start) {
            previous = window - start == period ? current : 0;
            current = 0;
            start = window;
        }
        elapsed = Math.max(0, now - start);
    }

    @Override
    public long spent() {
        return current + (long) Math.ceil((double) previous * (period - elapsed) / period);
    }

    @Override
    public long millisUntilSpent(long target, long now) {
        if (spent() <= target) {
            return 0;
        }
        long due = current <= target ? fadedAt(previous, target - current) : period + fadedAt(current, target);
        return start + due - now;
    }

    @Override
    public void spend(long tokens, long permit, long now) {
        current += tokens;
    }

    @Override
    public void refund(long tokens, long permit, long spentAt) {
        long fromCurrent = spentAt < start ? 0 : Math.min(tokens, current);
        current -= fromCurrent;
        previous = Math.max(0, previous - (tokens - fromCurrent));
    }

    @Override
    public byte[] encode() {
        return ByteBuffer.allocate(3 * Long.BYTES)
                .putLong(start)
                .putLong(previous)
                .putLong(current)
                .array();
    }

    @Override
    public void decode(ByteBuffer bytes) {
        start = bytes.getLong();
        previous = bytes.getLong();
        current = bytes.getLong();
    }

    /** How far into a window the one before it, with {@code count} tokens, weighs only {@code room}. */
    private long fadedAt(long count, long room) {
        return period - (long) ((double) room * period / count);
    }
}
