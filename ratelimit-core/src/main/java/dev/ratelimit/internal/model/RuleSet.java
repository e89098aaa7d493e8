package dev.ratelimit.internal.model;

import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** All plans and rules, checked against each other. Immutable: a change makes a new set. */
public final class RuleSet {

    private static final int MOST_MONTHS_NAMED = 20;

    private final BigDecimal regionShare;
    private final List<String> monthsInFirstFormat;
    private final Map<String, Plan> plans;
    private final Map<String, Rule> rules;
    private final boolean paramRuleWithoutPath;
    private final boolean permitsOrExpressions;
    private final boolean refundWithoutPath;
    // Most look-ups use the name as written, and this spares them working out its id.
    private final Map<String, Rule> rulesByName = new HashMap<>();
    private final Map<String, Plan> plansByName = new HashMap<>();

    /** Takes both by id. */
    public RuleSet(Map<String, Plan> plans, Map<String, Rule> rules, BigDecimal regionShare) {
        this.regionShare = regionShare;
        this.plans = plans;
        this.rules = rules;
        monthsInFirstFormat = rules.values().stream()
                .flatMap(rule -> rule.byPlan().values().stream())
                .flatMap(limits -> limits.buckets().stream())
                .filter(BucketSpec::isMonth)
                .map(BucketSpec::nameInFirstFormat)
                .distinct()
                .limit(MOST_MONTHS_NAMED)
                .toList();
        paramRuleWithoutPath = rules.values().stream().anyMatch(rule -> !rule.hasPath() && rule.readsParams());
        permitsOrExpressions = rules.values().stream().anyMatch(RuleSet::hasPermitsOrExpressions);
        refundWithoutPath = rules.values().stream().anyMatch(rule -> !rule.hasPath() && rule.count() != Rule.Count.ALL);
        rules.values().forEach(rule -> rulesByName.put(rule.name(), rule));
        plans.values().forEach(plan -> plansByName.put(plan.name(), plan));
    }

    public Collection<Rule> rules() {
        return rules.values();
    }

    /** The names under which a client may have months in the format {@code mo1}; of the first few rules that have any. */
    public List<String> monthsInFirstFormat() {
        return monthsInFirstFormat;
    }

    /** Whether an annotation, or code, may ask any request for a parameter. */
    public boolean hasParamRuleWithoutPath() {
        return paramRuleWithoutPath;
    }

    /** Whether any request may come to hold a token that its ending gives back. */
    public boolean hasRefundWithoutPath() {
        return refundWithoutPath;
    }

    /** Whether any rule has a concurrent limit, or a key or cost that only a method's arguments give. */
    public boolean hasPermitsOrExpressions() {
        return permitsOrExpressions;
    }

    private static boolean hasPermitsOrExpressions(Rule rule) {
        return rule.buckets().stream().anyMatch(BucketSpec::holdsPermits)
                || rule.reads(KeyPart.Source.EXPRESSION)
                || rule.spec()
                        .get(Field.COST)
                        .filter(cost -> cost.text().contains("#"))
                        .isPresent();
    }

    /** How many rules can make a call wait for its turn. */
    public long rulesThatWait() {
        return rules().stream()
                .filter(rule -> rule.maxWaitMillis() > 0 && rule.enabled() && !rule.shadow())
                .count();
    }

    public Collection<Plan> plans() {
        return plans.values();
    }

    public @Nullable Rule rule(String name) {
        Rule rule = rulesByName.get(name);
        return rule != null ? rule : rules.get(Names.id(name));
    }

    public @Nullable Plan plan(String name) {
        Plan plan = plansByName.get(name);
        return plan != null ? plan : plans.get(Names.id(name));
    }

    /** The plan that a setting names. */
    public Plan plan(Setting name) {
        Plan plan = plan(name.text());
        if (plan == null) {
            throw name.invalid(usePlans(plans));
        }
        return plan;
    }

    /** What this region allows of a plan. */
    public Limits regional(Plan plan) {
        return plan.limits().scaled(regionShare);
    }

    /** What to tell someone who named a plan that is not one of these. */
    public static String usePlans(Map<String, Plan> plans) {
        return "Define the plan first, or use one of: "
                + plans.values().stream().map(Plan::name).collect(Collectors.joining(", ")) + ".";
    }
}
