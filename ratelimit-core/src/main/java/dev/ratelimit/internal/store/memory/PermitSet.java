package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.store.Reading;
import java.util.HashSet;
import java.util.Set;

/** The calls in progress. Unlike those in Redis, these permits need no lease: they end with the process that holds them. */
final class PermitSet implements BucketAlgorithm {

    // Nobody knows when a call will end, so this is only a hint at when to try again.
    private static final long RETRY_MILLIS = 1000;

    private final Set<Long> permits = new HashSet<>();

    @Override
    public void advance(long now) {}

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
        permits.add(permit);
    }

    @Override
    public void refund(long tokens, long permit, long spentAt) {
        permits.remove(permit);
    }

    @Override
    public long neededUntil(long now) {
        return permits.isEmpty() ? now : now + Reading.FOREVER_MILLIS;
    }
}
