package dev.ratelimit.internal.observe;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.observe.DecisionCounters.Series;
import dev.ratelimit.internal.text.Setting;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The counters that exist before their first count. Prometheus sees no increase in a series that is born at 1. */
final class ExpectedSeries {

    /** Every series costs the monitoring system memory, and most of a very large rule set's would stay at zero. */
    private static final int MOST = 2000;

    /** In the order in which they get their series. */
    private static final List<Outcome> OUTCOMES = List.of(
            Outcome.REFUSED,
            Outcome.NO_QUOTA,
            Outcome.BANNED,
            Outcome.UNAVAILABLE,
            Outcome.WOULD_REFUSE,
            Outcome.ALLOWED,
            Outcome.UNCHECKED,
            Outcome.COST_TOO_HIGH);

    private ExpectedSeries() {}

    static Stream<Series> of(RuleSet rules) {
        // An operator who has just changed a rule is watching it.
        List<Rule> liveFirst = rules.rules().stream()
                .filter(Rule::enabled)
                .sorted(Comparator.comparing(rule -> !isLive(rule)))
                .toList();
        Stream<Series> beforeAnyRule =
                Stream.of(Outcome.BANNED, Outcome.BLOCKED).map(it -> new Series("", "", it));
        Stream<Series> ofRules =
                OUTCOMES.stream().flatMap(outcome -> liveFirst.stream().flatMap(rule -> of(rule, outcome, rules)));
        return Stream.concat(beforeAnyRule, ofRules).limit(MOST);
    }

    private static Stream<Series> of(Rule rule, Outcome outcome, RuleSet rules) {
        Stream<String> plans = rules.plans().stream()
                .filter(plan -> canEnd(rule, rule.limits(plan), outcome))
                .map(plan -> plan.name());
        // Before Spring Security has named the caller, a rule with a limit of its own runs without a plan.
        Stream<String> none = Stream.ofNullable(rule.withoutPlan())
                .filter(limits -> canEnd(rule, limits, outcome))
                .map(limits -> "");
        return Stream.concat(plans, none).map(plan -> new Series(rule.name(), plan, outcome));
    }

    private static boolean canEnd(Rule rule, PlanLimits limits, Outcome outcome) {
        boolean counted = !limits.buckets().isEmpty();
        boolean zero = limits.stated().zero();
        return switch (outcome) {
            case ALLOWED -> !zero;
            case NO_QUOTA -> zero;
            // Any rule can be put in shadow at a moment's notice.
            case WOULD_REFUSE -> counted || zero;
            case BANNED -> counted && rule.banMillis() > 0;
            case UNAVAILABLE -> counted && rule.onStoreFailure() == Rule.OnStoreFailure.CLOSED;
            case UNCHECKED -> counted && rule.onStoreFailure() == Rule.OnStoreFailure.OPEN;
            // Code and annotations work a cost out for each call.
            case COST_TOO_HIGH -> counted && (!rule.hasPath() || rule.cost() > limits.capacity());
            default -> counted;
        };
    }

    private static boolean isLive(Rule rule) {
        return Stream.concat(rule.spec().fields().values().stream(), rule.spec().plans().values().stream())
                .anyMatch(setting -> setting.layer() == Setting.Layer.LIVE);
    }
}
