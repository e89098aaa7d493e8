package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision;
import java.time.Duration;
import java.util.Collections;
import java.util.List;

/** Several rules' results, of which the most restrictive decides. */
public record Verdict(RuleResult deciding, List<RuleResult> each) implements Decision {

    /** Folds at least one result. */
    static Verdict of(List<RuleResult> results) {
        RuleResult deciding = results.get(0);
        for (RuleResult result : results) {
            deciding = result.isStricterThan(deciding) ? result : deciding;
        }
        return new Verdict(deciding, List.copyOf(results));
    }

    @Override
    public Outcome outcome() {
        return deciding.outcome();
    }

    @Override
    public String rule() {
        return deciding.rule();
    }

    @Override
    public String plan() {
        return deciding.plan();
    }

    @Override
    public long limit() {
        return deciding.limit();
    }

    @Override
    public long remaining() {
        return deciding.remaining();
    }

    @Override
    public Duration retryAfter() {
        return deciding.retryAfter();
    }

    @Override
    public Duration resetAfter() {
        return deciding.resetAfter();
    }

    @Override
    public boolean degraded() {
        return each.stream().anyMatch(RuleResult::degraded);
    }

    @Override
    public List<Decision> results() {
        return Collections.unmodifiableList(each);
    }

    @Override
    public void settle(long actualCost) {
        each.forEach(result -> result.settle(actualCost));
    }
}
