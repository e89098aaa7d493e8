package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.store.Reading;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;

/** The calls in progress, each with the end of its lease. In memory that never comes: permits end with their process. */
final class PermitSet implements BucketAlgorithm {

    // Nobody knows when a call will end, so this is only a hint at when to try again.
    private static final long RETRY_MILLIS = 1000;

    private final Map<Long, Long> permits = new HashMap<>();
    private final long leaseMillis;

    PermitSet(long leaseMillis) {
        this.leaseMillis = leaseMillis;
    }

    @Override
    public void advance(long now) {
        if (leaseMillis < Reading.FOREVER_MILLIS) {
            permits.values().removeIf(end -> end <= now);
        }
    }

    @Override
    public long spent() {
        return permits.size();
    }

    @Override
    public long millisUntilSpent(long target, long now) {
        return permits.size() <= target ? 0 : RETRY_MILLIS;
    }

    @Override
    public void spend(long tokens, long permit, long now) {
        permits.put(permit, now + leaseMillis);
    }

    @Override
    public void refund(long tokens, long permit, long spentAt) {
        permits.remove(permit);
    }

    @Override
    public long neededUntil(long now) {
        return permits.isEmpty() ? now : now + leaseMillis;
    }

    @Override
    public byte[] encode() {
        ByteBuffer bytes = ByteBuffer.allocate(2 * Long.BYTES * permits.size());
        permits.forEach((permit, end) -> bytes.putLong(permit).putLong(end));
        return bytes.array();
    }

    @Override
    public void decode(ByteBuffer bytes) {
        while (bytes.hasRemaining()) {
            permits.put(bytes.getLong(), bytes.getLong());
        }
    }
}
