package dev.ratelimit.internal.support;

import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import java.time.Duration;
import java.util.List;

/**
 * A refusal that is not the caller's doing, and charged nothing. It has no figures, because the caller would take them for
 * their own.
 *
 * @param causes the limiter's own results, if it has any
 */
public record ComeBackLater(
        Outcome outcome, String rule, String plan, Duration retryAfter, boolean degraded, List<Decision> causes)
        implements Decision {

    @Override
    public long limit() {
        return Long.MAX_VALUE;
    }

    @Override
    public long remaining() {
        return 0;
    }

    @Override
    public Duration resetAfter() {
        return retryAfter;
    }

    @Override
    public List<Decision> results() {
        return causes.isEmpty() ? List.of(this) : causes;
    }

    @Override
    public void settle(long actualCost) {
        // A refusal has nothing to settle.
    }
}
