package dev.ratelimit.internal.actuate;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.ratelimit.internal.fleet.Counts;
import dev.ratelimit.internal.live.Entry;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.Term;
import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A rule as an operator reads it: what applies, and which layer said so.
 *
 * @param limit null where the rule has none of its own
 * @param plans the limit in force, by plan
 * @param plansAsWritten the rule's own limits per plan, before the region's share and the scale; null if it has none
 * @param override its live fields; null if it has none
 * @param created whether it exists only through those
 * @param appliesTo only in the reply to a write
 */
record RuleView(
        String name,
        List<String> path,
        List<String> exclude,
        List<String> method,
        List<String> when,
        List<String> unless,
        boolean programmatic,
        List<String> key,
        @Nullable String limit,
        String algorithm,
        String cost,
        String count,
        String maxWait,
        String ban,
        boolean shadow,
        boolean enabled,
        String onStoreFailure,
        int status,
        List<String> notifyAt,
        String tolerance,
        Map<String, String> plans,
        @Nullable Map<String, String> plansAsWritten,
        Map<String, String> sources,
        @Nullable Map<String, String> override,
        @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean created,
        @Nullable Map<String, Temporary> temporary,
        Counts.Sum counts,
        Counts.@Nullable Sum fleetCounts,
        @Nullable String appliesTo)
        implements View {

    static RuleView of(Rule rule, RuleSet rules, LivePolicy policies, RuleCounts counts, @Nullable String appliesTo) {
        Rule configured = policies.configured().rule(rule.name());
        RuleSpec spec = rule.spec();
        Map<String, String> sources = new LinkedHashMap<>();
        for (Field field : Field.values()) {
            sources.put(
                    Replies.fieldName(Names.of(field)),
                    Names.of(spec.get(field).map(Setting::layer).orElse(Setting.Layer.DEFAULT)));
        }
        Map<String, String> plans = new LinkedHashMap<>();
        Map<String, String> written = new LinkedHashMap<>();
        for (Plan plan : rules.plans()) {
            spec.planLimit(plan)
                    .map(LimitsParser::parse)
                    .ifPresent(limits -> written.put(plan.name(), limits.toString()));
            plans.put(plan.name(), rule.limits(plan).stated().toString());
            sources.put("plans." + plan.name(), Names.of(spec.limitOf(plan).layer()));
        }
        Layers live = policies.layers(Kind.RULE, rule.id());
        return new RuleView(
                rule.name(),
                rule.route().paths(),
                rule.route().excludes(),
                List.copyOf(rule.route().methods()),
                rule.condition().when().stream().map(Term::text).toList(),
                rule.condition().unless().stream().map(Term::text).toList(),
                rule.programmatic(),
                rule.key().stream().map(KeyPart::toString).toList(),
                spec.get(Field.LIMIT)
                        .map(limit -> LimitsParser.parse(limit).toString())
                        .orElse(null),
                Names.of(rule.algorithm()),
                spec.get(Field.COST).map(Setting::text).orElse("1"),
                Names.of(rule.count()),
                Periods.format(rule.maxWaitMillis()),
                Periods.format(rule.banMillis()),
                rule.shadow(),
                rule.enabled(),
                Names.of(rule.onStoreFailure()),
                rule.status(),
                rule.notifyAt().stream().map(RuleView::percent).toList(),
                percent(rule.tolerance()),
                plans,
                written.isEmpty() ? null : written,
                sources,
                live.isEmpty() ? null : EditView.shown(live),
                configured == null,
                Temporary.in(live, configured == null ? Map.of() : Entry.RuleOverride.settingsOf(configured.spec())),
                counts.own(rule.name()),
                counts.fleet().countsOf(spec.recordedAs()),
                appliesTo);
    }

    private static String percent(BigDecimal share) {
        return share.movePointRight(2).toPlainString() + "%";
    }

    /** Each rule's decisions: this instance's since it started, and the fleet's in the last hour. */
    record RuleCounts(Map<String, Counts.Sum> byRule, FleetViews.Overview fleet) {

        static RuleCounts of(DecisionCounters counters, FleetViews.Overview fleet) {
            RuleCounts all = new RuleCounts(new HashMap<>(), fleet);
            counters.counts()
                    .forEach((series, count) ->
                            all.byRule.put(series.rule(), all.own(series.rule()).plus(series.outcome(), count.sum())));
            return all;
        }

        Counts.Sum own(String rule) {
            return byRule.getOrDefault(rule, Counts.Sum.NONE);
        }
    }
}
