package dev.ratelimit.internal.engine;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;

/** Several rules' decisions, of which the most restrictive decides. */
record CombinedDecision(RuleDecision deciding, List<RuleDecision> each) implements Decision {

    /** Folds at least one decision. */
    static Decision of(List<RuleDecision> decisions) {
        if (decisions.size() == 1) {
            return decisions.get(0);
        }
        RuleDecision deciding = decisions.get(0);
        for (RuleDecision decision : decisions) {
            deciding = decision.isStricterThan(deciding) ? decision : deciding;
        }
        return new CombinedDecision(deciding, List.copyOf(decisions));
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
        return each.stream().anyMatch(RuleDecision::degraded);
    }

    @Override
    public List<Decision> results() {
        return Collections.unmodifiableList(each);
    }

    @Override
    public void settle(long actualCost) {
        each.forEach(decision -> decision.settle(actualCost));
    }

    @Override
    public Optional<Client> client() {
        return each.stream().flatMap(decision -> decision.client().stream()).findFirst();
    }

    @Override
    public long cost() {
        return deciding.cost();
    }

    @Override
    public void release() {
        each.forEach(Decision::release);
    }
}
