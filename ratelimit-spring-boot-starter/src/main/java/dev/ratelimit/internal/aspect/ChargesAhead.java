package dev.ratelimit.internal.aspect;

import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a call owes, worked out on its caller's thread and paid later on another. It does not keep the request alive.
 *
 * @param limits what a later version of a rule and a plan would give the caller
 * @param bannable the caller, unless the bans have been held against them already
 */
record ChargesAhead(
        List<RuleCharge> charges,
        BiFunction<Rule, Plan, PlanLimits> limits,
        Origin origin,
        @Nullable Key bannable) {

    /** The rules may have changed since the call was made. */
    List<RuleCharge> under(Policy policy) {
        return charges.stream().map(charge -> under(policy, charge)).toList();
    }

    private RuleCharge under(Policy policy, RuleCharge charge) {
        Rule rule = policy.rules().rule(charge.rule().name());
        Plan plan =
                charge.plan() == null ? null : policy.rules().plan(charge.plan().name());
        return rule == null || plan == null || rule.equals(charge.rule())
                ? charge
                : charge.under(rule, plan, limits.apply(rule, plan));
    }
}
