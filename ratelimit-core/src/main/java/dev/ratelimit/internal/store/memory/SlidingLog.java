package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.model.Algorithm;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The time of every token spent in the last period, oldest first, in a ring that grows as needed. */
final class SlidingLog implements BucketAlgorithm {

    // As many take about the room of a plain bucket.
    private static final int TIMES_PER_BUCKET = 64;

    private final long period;
    private long[] times = new long[4];
    private int first;
    private int size;

    SlidingLog(long period) {
        this.period = period;
    }

    @Override
    public void advance(long now) {
        while (size > 0 && time(0) + period <= now) {
            first = (first + 1) % times.length;
            size--;
        }
    }

    @Override
    public long spent() {
        return size;
    }

    @Override
    public long millisUntilSpent(long target, long now) {
        return size <= target ? 0 : time((int) (size - target - 1)) + period - now;
    }

    @Override
    public void spend(long tokens, long permit, long now) {
        int wanted = size + (int) Math.min(tokens, Algorithm.LARGEST_LOG);
        if (wanted > times.length) {
            long[] larger = new long[Math.max(wanted, 2 * times.length)];
            Arrays.setAll(larger, index -> index < size ? time(index) : 0);
            times = larger;
            first = 0;
        }
        // Never before the newest entry, so that the log stays sorted when the clock goes back.
        long time = size == 0 ? now : Math.max(now, time(size - 1));
        for (int index = size; index < wanted; index++) {
            times[(first + index) % times.length] = time;
        }
        size = wanted;
    }

    @Override
    public void refund(long tokens, long permit, long spentAt) {
        int later = size;
        while (later > 0 && time(later - 1) > spentAt) {
            later--;
        }
        int removed = (int) Math.min(tokens, later);
        for (int index = later; index < size; index++) {
            times[(first + index - removed) % times.length] = time(index);
        }
        size -= removed;
    }

    @Override
    public int weight() {
        return 1 + times.length / TIMES_PER_BUCKET;
    }

    /** Each time as its distance from the one before, seven bits to a byte, since a busy log is written whole each time. */
    @Override
    public byte[] encode() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream(2 * size + Long.BYTES);
        for (int index = 0; index < size; index++) {
            long gap = time(index) - (index == 0 ? 0 : time(index - 1));
            while (gap >= 0x80) {
                bytes.write((int) gap | 0x80);
                gap >>>= 7;
            }
            bytes.write((int) gap);
        }
        return bytes.toByteArray();
    }

    @Override
    public void decode(ByteBuffer bytes) {
        times = new long[bytes.remaining() + 1];
        long time = 0;
        while (bytes.hasRemaining()) {
            byte part = -1;
            for (int shift = 0; part < 0; shift += 7) {
                part = bytes.get();
                time += (part & 0x7FL) << shift;
            }
            times[size++] = time;
        }
    }

    private long time(int index) {
        return times[(first + index) % times.length];
    }
}
