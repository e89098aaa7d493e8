package dev.ratelimit.internal.store.memory;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import io.github.bucket4j.BucketState;
import io.github.bucket4j.TokensInheritanceStrategy;
import java.nio.ByteBuffer;

/** A Bucket4j bucket: the state behind the token bucket, the fixed window and the leaky bucket. */
final class TokenBucket implements BucketAlgorithm {

    private BucketState state;

    TokenBucket(BucketSpec spec, long now) {
        state = Bucket4jBuckets.full(Bucket4jBuckets.configuration(spec), now);
    }

    @Override
    public void advance(long now) {
        state.refillAllBandwidth(now * Bucket4jBuckets.NANOS_PER_MILLI);
    }

    @Override
    public long spent() {
        return Bucket4jBuckets.spent(state);
    }

    @Override
    public long millisUntilSpent(long target, long now) {
        return Bucket4jBuckets.millisUntilSpent(target, state, now);
    }

    @Override
    public void spend(long tokens, long permit, long now) {
        state.consume(tokens);
    }

    @Override
    public void refund(long tokens, long permit, long spentAt) {
        state.addTokens(tokens);
    }

    @Override
    public void adopt(BucketSpec spec, long now) {
        if (Bucket4jBuckets.isUnder(spec.limit(), state)) {
            return;
        }
        long spent = spent();
        long capacity = spec.limit().capacity();
        // Bucket4j drops the part of a token that has dripped in if the count reaches the new capacity, so go below.
        state.consume(Math.max(0, state.getAvailableTokens() - (capacity - spent)));
        state = state.replaceConfiguration(
                Bucket4jBuckets.configuration(spec),
                TokensInheritanceStrategy.ADDITIVE,
                now * Bucket4jBuckets.NANOS_PER_MILLI);
    }

    @Override
    public byte[] encode() {
        return Bucket4jBuckets.serialize(state);
    }

    @Override
    public void decode(ByteBuffer bytes) {
        byte[] all = new byte[bytes.remaining()];
        bytes.get(all);
        state = Bucket4jBuckets.deserialize(all);
    }
}
