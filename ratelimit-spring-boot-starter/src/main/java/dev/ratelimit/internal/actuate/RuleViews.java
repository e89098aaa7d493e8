package dev.ratelimit.internal.actuate;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonProperty;
import dev.ratelimit.internal.fleet.Counts;
import dev.ratelimit.internal.live.Entry;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Algorithm;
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

/** The rules and plans of one moment as an operator reads them: what applies, and which layer said so. */
final class RuleViews {

    private final LivePolicy policies;
    private final RuleSet rules;
    private final FleetViews.Overview fleet;
    private final Map<String, Counts.Sum> ownCounts = new HashMap<>();

    /**
     * A rule.
     *
     * @param limit null where the rule has none of its own
     * @param plans the limit in force, by plan
     * @param plansAsWritten the rule's own limits per plan, before the region's share and the scale; null if it has none
     * @param override its live fields; null if it has none
     * @param created whether it exists only through those
     * @param counts this instance's decisions since it started
     * @param fleetCounts the fleet's in the last hour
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
            Counts.@Nullable Sum fleetCounts)
            implements View {}

    /** {@code limitAsWritten} is before the region's share and the scale, and null where they change nothing. */
    record PlanView(
            String name,
            String limit,
            @Nullable String limitAsWritten,
            String source,
            @JsonProperty("extends") @Nullable String parent,
            @Nullable Map<String, String> override,
            @JsonInclude(JsonInclude.Include.NON_DEFAULT) boolean created,
            @Nullable Map<String, Temporary> temporary)
            implements View {}

    RuleViews(LivePolicy policies, RuleSet rules, DecisionCounters counters, FleetViews.Overview fleet) {
        this.policies = policies;
        this.rules = rules;
        this.fleet = fleet;
        counters.counts()
                .forEach((series, count) ->
                        ownCounts.put(series.rule(), ownCounts(series.rule()).plus(series.outcome(), count.sum())));
    }

    RuleView of(Rule rule) {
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
                    Entry.PLAN_PREFIX + plan.name(), Names.of(spec.limitOf(plan).layer()));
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
                spec.get(Field.LIMIT).map(RuleViews::spelt).orElse(null),
                Names.of(rule.algorithm()),
                spec.get(Field.COST).map(Setting::text).orElse("1"),
                Names.of(rule.count()),
                Periods.format(rule.maxWaitMillis()),
                Periods.format(rule.banMillis()),
                rule.shadow(),
                rule.enabled(),
                Names.of(rule.onStoreFailure()),
                rule.status(),
                rule.notifyAt().stream().map(RuleViews::percent).toList(),
                percent(rule.tolerance()),
                plans,
                written.isEmpty() ? null : written,
                sources,
                live.isEmpty() ? null : EditView.shown(live),
                configured == null,
                Temporary.in(live, configured == null ? Map.of() : Entry.settingsOf(configured.spec())),
                ownCounts(rule.name()),
                fleet.countsOf(spec.recordedAs()));
    }

    PlanView of(Plan plan) {
        String inForce = rules.regional(plan)
                .underScale(policies.switches().scale(), Algorithm.TOKEN_BUCKET)
                .toString();
        String written = plan.limits().toString();
        Plan configured = policies.configured().plan(plan.name());
        Map<String, String> beneath = new HashMap<>();
        if (configured != null) {
            beneath.put("limit", configured.limits().toString());
            beneath.compute("extends", (key, none) -> parentOf(configured, policies.configured()));
        }
        Layers live = policies.layers(Kind.PLAN, plan.id());
        return new PlanView(
                plan.name(),
                inForce,
                written.equals(inForce) ? null : written,
                Names.of(plan.setting().layer()),
                parentOf(plan, rules),
                live.isEmpty() ? null : EditView.shown(live),
                configured == null,
                Temporary.in(live, beneath));
    }

    private Counts.Sum ownCounts(String rule) {
        return ownCounts.getOrDefault(rule, Counts.Sum.NONE);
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
