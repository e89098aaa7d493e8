package dev.ratelimit.internal.rule;

import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** All plans and rules, checked against each other. Immutable: a change makes a new set. */
public final class RuleSet {

    private final RuleCompiler compiler;
    private final Map<String, Plan> plans;
    private final Map<String, Rule> rules;
    // Most look-ups use the name as written, and this spares them working out its id.
    private final Map<String, Rule> rulesByName = new HashMap<>();
    private final Map<String, Plan> plansByName = new HashMap<>();

    private RuleSet(RuleCompiler compiler, Map<String, Plan> plans, Map<String, Rule> rules) {
        this.compiler = compiler;
        this.plans = plans;
        this.rules = rules;
        rules.values().forEach(rule -> rulesByName.put(rule.name(), rule));
        plans.values().forEach(plan -> plansByName.put(plan.name(), plan));
    }

    /** Of two plans with one id the later counts; two such rules are layers, the later on top. */
    public static RuleSet of(RuleCompiler compiler, Collection<Plan> plans, Collection<RuleSpec> layers) {
        Map<String, Plan> plansById = new LinkedHashMap<>();
        plans.forEach(plan -> plansById.put(plan.id(), plan));
        Map<String, RuleSpec> specs = new LinkedHashMap<>();
        layers.forEach(layer -> specs.merge(layer.id(), layer, RuleSpec::overriddenBy));
        Map<String, Rule> rules = new LinkedHashMap<>();
        specs.forEach((id, spec) -> rules.put(id, compiler.compile(spec, plansById)));
        return new RuleSet(compiler, plansById, rules);
    }

    /** With these plans replaced or added, and these layers laid over the rules of their names or added. */
    public RuleSet with(List<Plan> morePlans, List<RuleSpec> layers) {
        if (!morePlans.isEmpty()) {
            return of(
                    compiler,
                    Stream.concat(plans().stream(), morePlans.stream()).toList(),
                    Stream.concat(rules().stream().map(Rule::spec), layers.stream())
                            .toList());
        }
        Map<String, Rule> changed = new LinkedHashMap<>(rules);
        for (RuleSpec layer : layers) {
            Rule beneath = rules.get(layer.id());
            changed.put(
                    layer.id(),
                    compiler.compile(beneath == null ? layer : beneath.spec().overriddenBy(layer), plans));
        }
        return new RuleSet(compiler, plans, changed);
    }

    public Collection<Rule> rules() {
        return rules.values();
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
    public Quota regional(Plan plan) {
        return plan.quota().scaled(compiler.regionShare());
    }

    static String usePlans(Map<String, Plan> plans) {
        return "Define the plan first, or use one of: "
                + plans.values().stream().map(Plan::name).collect(Collectors.joining(", ")) + ".";
    }
}
