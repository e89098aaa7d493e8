package dev.ratelimit;

/** A refused call. A web application answers it with 429, or with 503 if the caller did nothing wrong. */
public final class RateLimitExceededException extends RuntimeException {

    private static final long serialVersionUID = 1;

    private final transient Decision decision;

    /** Wraps a refusal. The message names the rule and never the caller. */
    public RateLimitExceededException(Decision decision) {
        super("Refused by rate limit '" + decision.rule() + "': " + decision.outcome());
        this.decision = decision;
    }

    /** The refusal, with its retry time. */
    public Decision decision() {
        return decision;
    }
}
