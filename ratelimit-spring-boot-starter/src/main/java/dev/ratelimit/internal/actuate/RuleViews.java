package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.fleet.Counts;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The rules and plans of one moment as an operator reads them: what applies, and which layer said so. What is "as
 * written" comes before the region's share and the scale.
 */
final class RuleViews {

    private final LivePolicy policies;
    private final RuleSet rules;
    private final @Nullable Counts fleetCounts;
    private final Map<String, Counts.Sum> ownCounts = new HashMap<>();

    /** {@code fleetCounts} are those of the last hour; null leaves them out. */
    RuleViews(LivePolicy policies, RuleSet rules, DecisionCounters counters, @Nullable Counts fleetCounts) {
        this.policies = policies;
        this.rules = rules;
        this.fleetCounts = fleetCounts;
        counters.counts()
                .forEach((series, count) -> ownCounts.put(
                        series.rule(),
                        ownCounts.getOrDefault(series.rule(), Counts.Sum.NONE).plus(series.outcome(), count.sum())));
    }

    View of(Rule rule) {
        Rule configured = policies.configured().rule(rule.name());
        RuleSpec spec = rule.spec();
        Map<String, String> sources = new LinkedHashMap<>();
        for (Field field : Field.values()) {
            Setting.Layer layer = spec.get(field).map(Setting::layer).orElse(Setting.Layer.DEFAULT);
            sources.put(Api.fieldName(Names.of(field)), Names.of(layer));
        }
        Map<String, String> plans = new LinkedHashMap<>();
        Map<String, String> written = new LinkedHashMap<>();
        for (Plan plan : rules.plans()) {
            spec.planLimit(plan).ifPresent(limit -> written.put(plan.name(), spelt(limit)));
            plans.put(plan.name(), rule.limits(plan).stated().toString());
            sources.put(
                    RuleSpec.PLAN_PREFIX + plan.name(),
                    Names.of(spec.limitOf(plan).layer()));
        }
        return View.of("name", rule.name())
                .with("path", rule.route().paths())
                .with("exclude", rule.route().excludes())
                .with("method", rule.route().methods())
                .with("when", rule.condition().when().stream().map(Term::text).toList())
                .with(
                        "unless",
                        rule.condition().unless().stream().map(Term::text).toList())
                .with("programmatic", rule.programmatic())
                .with("key", rule.key().stream().map(KeyPart::toString).toList())
                .with("limit", spec.get(Field.LIMIT).map(RuleViews::spelt).orElse(null))
                .with("algorithm", Names.of(rule.algorithm()))
                .with("cost", spec.get(Field.COST).map(Setting::text).orElse("1"))
                .with("count", Names.of(rule.count()))
                .with("maxWait", Periods.format(rule.maxWaitMillis()))
                .with("ban", Periods.format(rule.banMillis()))
                .with("shadow", rule.shadow())
                .with("enabled", rule.enabled())
                .with("onStoreFailure", Names.of(rule.onStoreFailure()))
                .with("status", rule.status())
                .with(
                        "notifyAt",
                        rule.notifyAt().stream().map(RuleViews::percent).toList())
                .with("tolerance", percent(rule.tolerance()))
                .with("plans", plans)
                .withUnlessEmpty("plansAsWritten", written)
                .with("sources", sources)
                .withAll(EditViews.override(
                        policies.layers(Kind.RULE, rule.id()),
                        configured == null ? null : configured.spec().settings()))
                .with("counts", counts(ownCounts, rule.name()))
                .with("fleetCounts", fleetCounts == null ? null : counts(fleetCounts.byRule(), spec.recordedAs()));
    }

    View of(Plan plan) {
        String inForce = rules.regional(plan)
                .underScale(policies.switches().scale(), Algorithm.TOKEN_BUCKET)
                .toString();
        String written = plan.limits().toString();
        return View.of("name", plan.name())
                .with("limit", inForce)
                .with("limitAsWritten", written.equals(inForce) ? null : written)
                .with("source", Names.of(plan.setting().layer()))
                .with("extends", parentOf(plan, rules))
                .withAll(EditViews.override(
                        policies.layers(Kind.PLAN, plan.id()), settingsOf(plan.name(), policies.configured())));
    }

    /** Under the keys that an override of the plan would have; null if these rules lack it. */
    private static @Nullable Map<String, String> settingsOf(String name, RuleSet rules) {
        Plan plan = rules.plan(name);
        if (plan == null) {
            return null;
        }
        String parent = parentOf(plan, rules);
        String limit = plan.limits().toString();
        return parent == null ? Map.of("limit", limit) : Map.of("limit", limit, "extends", parent);
    }

    private static View counts(Map<String, Counts.Sum> byRule, String rule) {
        Counts.Sum sum = byRule.getOrDefault(rule, Counts.Sum.NONE);
        return View.of("allowed", sum.allowed()).with("refused", sum.refused()).with("wouldRefuse", sum.wouldRefuse());
    }

    private static @Nullable String parentOf(Plan plan, RuleSet rules) {
        Plan parent =
                plan.ancestors().isEmpty() ? null : rules.plan(plan.ancestors().get(0));
        return parent == null ? null : parent.name();
    }

    private static String spelt(Setting limit) {
        return LimitsParser.parse(limit).toString();
    }

    private static String percent(BigDecimal share) {
        return share.movePointRight(2).toPlainString() + "%";
    }
}
