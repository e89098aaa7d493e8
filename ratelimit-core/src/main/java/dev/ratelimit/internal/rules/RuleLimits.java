package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule.Allowance;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a rule gives a plan, layer by layer. A live limit replaces only the kinds of limit that it names. */
final class RuleLimits {
    // Each has two keys that the first call of a month reads.
    private static final int MOST_MONTH_RULES = 500;

    private static final int MOST_THRESHOLDS = 10;

    private RuleLimits() {}

    static Limits of(RuleSpec spec, Plan plan) {
        Limits top = spec.ownLimit(plan).map(LimitsParser::parse).orElse(plan.limits());
        return spec.configured() == null ? top : top.over(of(spec.withoutLiveChanges(), plan));
    }

    /** The rule's own limit, which holds whatever the plan. */
    static Optional<Limits> own(RuleSpec spec) {
        Limits beneath = spec.configured() == null
                ? Limits.UNLIMITED
                : own(spec.withoutLiveChanges()).orElse(Limits.UNLIMITED);
        return spec.get(Field.LIMIT).map(limit -> LimitsParser.parse(limit).over(beneath));
    }

    /** Whether the rule is configured to take the limit of this plan. */
    static boolean takes(RuleSpec spec, Plan plan) {
        return spec.withoutLiveChanges().ownLimit(plan).isEmpty();
    }

    static boolean takesMonthOf(RuleSpec spec, Plan plan) {
        return takes(spec, plan) && months(plan.limits()).findAny().isPresent();
    }

    static Stream<Limit> months(Limits limits) {
        return limits.each().stream().filter(limit -> limit.kind() == Limit.Kind.MONTH);
    }

    static boolean takesAny(RuleSpec spec, Collection<Plan> plans) {
        return plans.stream().anyMatch(plan -> takes(spec, plan));
    }

    static Allowance allowance(Collection<RuleSpec> specs, Collection<Plan> plans) {
        // A rule on trial must not spend what real rules judge by. One that an operator put in shadow still does.
        List<RuleSpec> takers = specs.stream()
                .filter(spec -> takesAny(spec, plans) && !(isShadow(spec) && isShadow(spec.withoutLiveChanges())))
                .toList();
        Map<String, List<String>> monthRules = new HashMap<>();
        for (Plan plan : plans) {
            months(plan.limits())
                    .forEach(month -> monthRules.put(
                            plan.id(),
                            takers.stream()
                                    .filter(spec -> takes(spec, plan)
                                            && of(spec, plan).each().contains(month))
                                    .map(RuleSpec::id)
                                    .limit(MOST_MONTH_RULES)
                                    .toList()));
        }
        return new Allowance(
                takers.stream().map(RuleSpec::id).collect(Collectors.toSet()),
                monthRules,
                takers.stream()
                        .flatMap(spec -> thresholds(spec).stream())
                        .distinct()
                        .sorted()
                        .toList());
    }

    static List<BigDecimal> thresholds(RuleSpec spec) {
        Setting setting = spec.fields().get(Field.NOTIFY_AT);
        if (setting == null) {
            return List.of();
        }
        List<BigDecimal> shares = setting.items().stream()
                .map(item -> setting.percent(item, 100))
                .distinct()
                .sorted()
                .toList();
        if (shares.size() > MOST_THRESHOLDS || shares.contains(BigDecimal.ZERO)) {
            throw setting.invalid("Give up to " + MOST_THRESHOLDS + " shares above 0%, such as 80%, 100%.");
        }
        return shares;
    }

    private static boolean isShadow(RuleSpec spec) {
        return spec.get(Field.SHADOW).map(Setting::flag).orElse(false);
    }
}
