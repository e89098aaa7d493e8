package dev.ratelimit;

import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * The limiter's answer. Where several rules or limits were checked, the figures are those of the most restrictive: on
 * a refusal the longest wait, on a pass the fewest requests left. Thread-safe; not meant to be implemented.
 */
public interface Decision {

    /** Whether the call may go ahead. */
    default boolean allowed() {
        return outcome().allowed;
    }

    /** Why the call may or may not go ahead. */
    Outcome outcome();

    /** The deciding rule's name; empty for a blocked address or an operator's ban, which precede all rules. */
    String rule();

    /** The caller's plan; empty if the rule did not depend on it and ran before the caller was known. */
    String plan();

    /** The bucket's capacity; {@link Long#MAX_VALUE} where nothing was counted, as under {@code unlimited}. */
    long limit();

    /** Whole tokens left, never negative; {@link Long#MAX_VALUE} where nothing was counted. */
    long remaining();

    /**
     * How long until the same call would pass, if nothing else spends the tokens. Zero when allowed; a hundred years
     * where no wait helps ({@link Outcome#NO_QUOTA}, {@link Outcome#COST_TOO_HIGH}, {@link Outcome#BLOCKED}).
     */
    Duration retryAfter();

    /** How long until the bucket is full again. */
    Duration resetAfter();

    /** Whether the shared store failed, so that the rule's {@code on-store-failure} decided. */
    boolean degraded();

    /** Each rule's own result. */
    List<Decision> results();

    /**
     * Returns this decision if the call is allowed.
     *
     * @throws RateLimitExceededException otherwise
     */
    default Decision orThrow() {
        if (!allowed()) {
            throw new RateLimitExceededException(this);
        }
        return this;
    }

    /**
     * Corrects a cost that is known only afterwards: refunds the difference, or leaves the bucket in debt. Only the
     * first call counts, and only if the call was allowed and counted. Blocks for at most {@code ratelimit.redis.timeout}.
     *
     * @throws IllegalArgumentException if the cost is negative
     */
    void settle(long actualCost);

    /** Who was counted; empty for an anonymous caller, and where the rule ran before the caller was known. */
    default Optional<Client> client() {
        return Optional.empty();
    }

    /** The tokens charged, before any {@link #settle}. Zero for a refusal, and for a call that {@code count} left out. */
    default long cost() {
        return 0;
    }

    /**
     * Gives back the permit that {@link RateLimiter#tryAcquire} took under a {@code concurrent} limit. Call it in a
     * {@code finally} block. It does nothing a second time, or where there is no permit. Requests, annotated methods and
     * {@link RateLimiter#call} release their own.
     */
    default void release() {}

    /** The reasons for a decision. Later releases may add more. */
    enum Outcome {
        /** Within the limit. */
        ALLOWED(true),
        /** Passed without being counted: the store failed and the rule fails open. */
        UNCHECKED(true),
        /** Passed, but a shadow rule would have refused. Only listeners see this. */
        WOULD_REFUSE(true),
        /** Over the limit. */
        REFUSED(false),
        /** Under a rule's or an operator's ban. */
        BANNED(false),
        /** The limit is {@code 0}. */
        NO_QUOTA(false),
        /** The cost is more than the bucket can ever hold. */
        COST_TOO_HIGH(false),
        /** The store failed and the rule fails closed. */
        UNAVAILABLE(false),
        /** The address is on the {@code block} list. */
        BLOCKED(false),
        /** The rule is {@linkplain RateLimiter#pause paused}, or a call to a provider got no turn. Not the caller's fault. */
        PAUSED(false);

        private final boolean allowed;

        Outcome(boolean allowed) {
            this.allowed = allowed;
        }
    }
}
