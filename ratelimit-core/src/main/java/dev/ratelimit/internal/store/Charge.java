package dev.ratelimit.internal.store;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Tokens asked of one bucket. To take or peek, they are from zero to the bucket's capacity.
 *
 * @param maxWaitMillis how long the caller is ready to wait for its turn
 * @param ageMillis for a refund, how long ago the tokens were taken, so that a window gives back those and no others
 * @param degraded whether this corrects tokens that the fallback gave, of which the shared store knows nothing
 * @param permit in a bucket of permits, the one that is taken, renewed or given back; otherwise zero
 */
public record Charge(
        Digest owner, BucketSpec spec, long tokens, long maxWaitMillis, long ageMillis, boolean degraded, long permit) {

    public Charge(Digest owner, BucketSpec spec, long tokens) {
        this(owner, spec, tokens, spec.maxWaitMillis(), 0);
    }

    public Charge(Digest owner, BucketSpec spec, long tokens, long maxWaitMillis, long ageMillis) {
        this(owner, spec, tokens, maxWaitMillis, ageMillis, false, 0);
    }

    /** Asks for one permit, under a number that no other call has. */
    public static Charge forPermit(Digest owner, BucketSpec spec) {
        return new Charge(
                owner, spec, 1, 0, 0, false, ThreadLocalRandom.current().nextLong() | 1);
    }

    /** Adds tokens to this charge after it was taken with that reading, or gives some back if they are negative. */
    public Charge correction(long more, Reading taken, long millisSince) {
        return new Charge(owner, spec, more, 0, millisSince, taken.degraded(), permit);
    }

    public Charge negated() {
        return new Charge(owner, spec, -tokens, maxWaitMillis, ageMillis, degraded, permit);
    }

    /** The same charge on another bucket of the owner's, where it can cost at most all that bucket holds. */
    public Charge on(BucketSpec other) {
        long capacity = other.limit().capacity();
        return new Charge(
                owner,
                other,
                Math.max(-capacity, Math.min(tokens, capacity)),
                maxWaitMillis,
                ageMillis,
                degraded,
                permit);
    }
}
