package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.Allowance;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.OnStoreFailure;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Checks limits against the rule that uses them, and gives each its bucket. */
record BucketMaker(
        RuleSpec spec,
        List<KeyPart> key,
        Algorithm algorithm,
        long maxWaitMillis,
        long banMillis,
        Rule.Count count,
        OnStoreFailure onStoreFailure,
        BigDecimal tolerance,
        @Nullable Allowance allowance) {

    static BucketMaker of(Rule rule) {
        return new BucketMaker(
                rule.spec(),
                rule.key(),
                rule.algorithm(),
                rule.maxWaitMillis(),
                rule.banMillis(),
                rule.count(),
                rule.onStoreFailure(),
                rule.tolerance(),
                rule.allowance());
    }

    Limits checked(Limits limits, Setting setting) {
        String usage = "Rule '" + spec.name() + "' uses it with " + Names.of(algorithm);
        for (Limit limit : limits.each()) {
            if (algorithm.isWindow() && limit.capacity() != limit.count()) {
                throw setting.invalid(usage + ", which has no burst. Remove the burst, or use token-bucket.");
            }
            if (algorithm == Algorithm.SLIDING_LOG
                    && limit.kind() == Limit.Kind.RATE
                    && limit.count() > Algorithm.LARGEST_LOG) {
                throw setting.invalid(
                        usage + ", which counts to at most " + Algorithm.LARGEST_LOG + ". Use sliding-counter.");
            }
        }
        return limits;
    }

    /** The kinds of these limits that are counted in the plan's allowance, each with the rules that draw on it. */
    Map<Limit.Kind, List<String>> allowances(Plan plan, Limits typed, Map<String, Setting> customersOwn) {
        Map<Limit.Kind, List<String>> kinds = new HashMap<>();
        if (allowance != null && allowance.isSharedBy(spec.id()) && RuleLimits.takes(spec, plan)) {
            List<String> rules = allowance.monthRules().getOrDefault(plan.id(), List.of());
            List<String> drawing = customersOwn.isEmpty()
                    ? rules
                    : rules.stream()
                            .filter(rule -> keepsMonth(customersOwn.get(rule), plan))
                            .toList();
            typed.each().stream()
                    .filter(limit -> limit.kind() != Limit.Kind.RATE
                            && plan.limits().each().contains(limit))
                    .forEach(limit -> kinds.put(limit.kind(), drawing));
        }
        return kinds;
    }

    private static boolean keepsMonth(@Nullable Setting own, Plan plan) {
        return own == null
                || LimitsParser.parse(own).over(plan.limits()).each().stream()
                        .anyMatch(limit -> limit.kind() == Limit.Kind.MONTH
                                && plan.limits().each().contains(limit));
    }

    /** The plan is null where these limits hold whatever the plan. */
    PlanLimits buckets(@Nullable Plan plan, Limits limits, Months months, Map<Limit.Kind, List<String>> allowances) {
        List<BucketSpec> buckets = limits.each().stream()
                .map(limit -> new BucketSpec(
                                spec.countedAs(),
                                plan != null && isPerPlan(limit) ? plan.id() : null,
                                algorithm,
                                limit,
                                maxWaitMillis,
                                banMillis,
                                onStoreFailure)
                        .withMonths(months))
                .map(bucket -> banMillis > 0 && count != Rule.Count.ALL ? bucket.withStrikes() : bucket)
                .map(bucket -> Optional.ofNullable(allowances.get(bucket.limit().kind()))
                        .map(bucket::asAllowanceOf)
                        .orElseGet(() -> allowance != null
                                        && allowance.rules().contains(spec.id())
                                        && (allowance.rules().size() == 1 || raises(plan, bucket.limit()))
                                ? bucket.afterAllowance()
                                : bucket))
                .toList();
        // Beside an exact limit every call asks Redis anyway, so nothing would be gained.
        boolean tolerant = tolerance.signum() > 0
                && buckets.stream().allMatch(bucket -> bucket.algorithm().allowsTolerance());
        return new PlanLimits(
                limits,
                tolerant
                        ? buckets.stream()
                                .map(bucket -> bucket.withTolerance(tolerance))
                                .toList()
                        : buckets);
    }

    /**
     * Callers on different plans can share any key but {@code client}, and would keep changing each other's rate. A month
     * must outlast an upgrade, so it is kept apart only under keys that strangers share.
     */
    private boolean isPerPlan(Limit limit) {
        return limit.kind() == Limit.Kind.RATE
                ? !key.contains(KeyPart.CLIENT)
                : key.stream().allMatch(part -> part.isAddress() || part.source() == KeyPart.Source.GLOBAL);
    }

    /** A smaller month is a cap on this rule alone, and the customer's other calls must not use it up. */
    private boolean raises(@Nullable Plan plan, Limit limit) {
        return plan != null
                && RuleLimits.takes(spec, plan)
                && plan.limits().each().stream()
                        .anyMatch(own -> own.kind() == Limit.Kind.MONTH && own.count() <= limit.count());
    }
}
