package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.Allowance;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.OnStoreFailure;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Rule.Count;
import dev.ratelimit.internal.model.Rule.Route;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Turns what was typed into a rule, or says why it cannot work. Start-up and live changes share it.
 *
 * @param scale what an operator has multiplied every limit by
 * @param checks what only outer layers know, such as path syntax and the store's abilities; they throw to refuse
 */
public record RuleCompiler(
        OnStoreFailure onStoreFailure,
        BigDecimal regionShare,
        BigDecimal scale,
        BigDecimal defaultTolerance,
        Months months,
        List<Consumer<Rule>> checks) {

    private static final Duration LONGEST_WAIT = Duration.ofHours(1);

    private enum HttpMethod {
        GET,
        HEAD,
        POST,
        PUT,
        PATCH,
        DELETE,
        OPTIONS,
        TRACE,
        QUERY
    }

    public RuleCompiler withScale(BigDecimal scale) {
        return new RuleCompiler(onStoreFailure, regionShare, scale, defaultTolerance, months, checks);
    }

    /** Of two plans with one id the later counts; two such rules are layers, the later on top. */
    public RuleSet compile(Collection<Plan> plans, Collection<RuleSpec> layers) {
        return overlay(new RuleSet(Map.of(), Map.of(), regionShare), plans, layers);
    }

    /** The base with these plans replaced or added, and these layers laid over the rules of their names or added. */
    public RuleSet overlay(RuleSet base, Collection<Plan> morePlans, Collection<RuleSpec> layers) {
        Map<String, Plan> plans = PlanHierarchy.merge(base.plans(), morePlans);
        Map<String, Rule> rules = new LinkedHashMap<>();
        base.rules().forEach(rule -> rules.put(rule.id(), rule));

        Map<String, RuleSpec> changed = new LinkedHashMap<>();
        Set<String> layered = layers.stream().map(RuleSpec::id).collect(Collectors.toSet());
        // Every rule has limits for every plan, so a changed plan changes them all.
        base.rules().stream()
                .filter(rule -> !morePlans.isEmpty() || layered.contains(rule.id()))
                .forEach(rule -> changed.put(rule.id(), rule.spec()));
        layers.forEach(layer -> changed.merge(layer.id(), layer, RuleSpec::overriddenBy));
        Map<String, RuleSpec> all = new LinkedHashMap<>();
        base.rules().forEach(rule -> all.put(rule.id(), rule.spec()));
        all.putAll(changed);
        Allowance allowance = RuleLimits.allowance(all.values(), plans.values());
        List<Rule> takers =
                base.rules().stream().filter(rule -> rule.allowance() != null).toList();
        if (!takers.isEmpty() && !allowance.equals(takers.get(0).allowance())) {
            takers.forEach(rule -> changed.putIfAbsent(rule.id(), rule.spec()));
        }
        changed.forEach((id, spec) ->
                rules.put(id, rule(spec, plans, RuleLimits.takesAny(spec, plans.values()) ? allowance : null)));
        return new RuleSet(plans, rules, regionShare);
    }

    /**
     * One customer's limits under a rule.
     *
     * @param ownLimits by rule id, each in place of the kinds of limit that it names
     * @param renewal when their months begin, or null for the calendar's
     */
    public PlanLimits forClient(Rule rule, Plan plan, Map<String, Setting> ownLimits, @Nullable Instant renewal) {
        BucketMaker maker = BucketMaker.of(rule);
        Limits limits = RuleLimits.of(rule.spec(), plan);
        Setting own = ownLimits.get(rule.id());
        if (own != null) {
            // As if it were the rule's own limit, so that it meets the same checks.
            rule(
                    new RuleSpec(rule.name(), withLimit(rule.spec().fields(), own), Map.of()),
                    Map.of(plan.id(), plan),
                    null);
            limits = LimitsParser.parse(own).over(limits);
        }
        return withScale(rule.scale())
                .buckets(
                        maker,
                        plan,
                        rule.dependsOnPlan(),
                        limits,
                        ownLimits,
                        renewal == null ? months : months.renewingFrom(renewal));
    }

    private PlanLimits buckets(
            BucketMaker maker,
            Plan plan,
            boolean perPlan,
            Limits typed,
            Map<String, Setting> ownLimits,
            Months calendar) {
        return maker.buckets(
                perPlan ? plan : null,
                inForce(typed, maker.algorithm()),
                calendar,
                maker.allowances(plan, typed, ownLimits));
    }

    private static Map<Field, Setting> withLimit(Map<Field, Setting> fields, Setting limit) {
        Map<Field, Setting> changed = new HashMap<>(fields);
        changed.put(Field.LIMIT, limit);
        // They may name other plans than the customer's.
        changed.keySet().removeAll(Set.of(Field.WHEN, Field.UNLESS));
        return changed;
    }

    private Rule rule(RuleSpec spec, Map<String, Plan> plans, @Nullable Allowance allowance) {
        Rule exact = build(spec, plans, allowance, BigDecimal.ZERO);
        checkCombination(exact);
        BigDecimal tolerance = Tolerance.of(exact, defaultTolerance);
        Rule rule = tolerance.signum() == 0 ? exact : build(spec, plans, allowance, tolerance);
        checks.forEach(check -> check.accept(rule));
        return rule;
    }

    private Rule build(RuleSpec spec, Map<String, Plan> plans, @Nullable Allowance allowance, BigDecimal tolerance) {
        List<KeyPart> key = spec.get(Field.KEY).map(KeyParser::parse).orElse(List.of(KeyPart.CLIENT));
        Algorithm algorithm = spec.get(Field.ALGORITHM)
                .map(it -> it.choice(it.text(), Algorithm.FOR_RATES))
                .orElse(Algorithm.TOKEN_BUCKET);
        long maxWait =
                spec.get(Field.MAX_WAIT).map(it -> it.millis(LONGEST_WAIT)).orElse(0L);
        long ban = spec.get(Field.BAN).map(it -> it.millis(Periods.LONGEST)).orElse(0L);
        OnStoreFailure ifStoreFails = choice(spec, Field.ON_STORE_FAILURE, onStoreFailure);
        Limits ownLimits = RuleLimits.own(spec).orElse(null);
        // A live limit may leave each plan its month.
        boolean dependsOnPlan = ownLimits == null
                || !spec.plans().isEmpty()
                || (spec.configured() != null
                        && plans.values().stream()
                                .anyMatch(plan -> !RuleLimits.of(spec, plan).equals(ownLimits)
                                        || RuleLimits.takesMonthOf(spec, plan)));
        Count count = choice(spec, Field.COUNT, Count.ALL);
        checkPlansExist(spec, plans);

        BucketMaker maker =
                new BucketMaker(spec, key, algorithm, maxWait, ban, count, ifStoreFails, tolerance, allowance);

        PlanLimits own =
                ownLimits == null ? null : maker.buckets(null, inForce(ownLimits, algorithm), months, Map.of());
        Map<String, PlanLimits> byPlan = new LinkedHashMap<>();
        for (Plan plan : plans.values()) {
            Limits limits = maker.checked(RuleLimits.of(spec, plan), spec.limitOf(plan));
            byPlan.put(
                    plan.id(),
                    own != null && !dependsOnPlan ? own : buckets(maker, plan, true, limits, Map.of(), months));
        }
        return new Rule(
                spec.name(),
                spec.id(),
                route(spec),
                ConditionParser.parse(spec, plans),
                key,
                byPlan,
                own,
                dependsOnPlan,
                algorithm,
                cost(spec),
                count,
                maxWait,
                ban,
                flag(spec, Field.PROGRAMMATIC, false),
                flag(spec, Field.SHADOW, false),
                flag(spec, Field.ENABLED, true),
                ifStoreFails,
                spec.get(Field.STATUS).map(RuleCompiler::status).orElse(429),
                RuleLimits.thresholds(spec),
                tolerance,
                scale,
                allowance,
                spec);
    }

    private Limits inForce(Limits typed, Algorithm algorithm) {
        return typed.scaled(regionShare).underScale(scale, algorithm);
    }

    private static void checkPlansExist(RuleSpec spec, Map<String, Plan> plans) {
        spec.plans().forEach((plan, setting) -> {
            if (!plans.containsKey(plan)) {
                throw new InvalidSettingException(
                        setting.where() + " names a plan that does not exist.", RuleSet.usePlans(plans));
            }
        });
    }

    private static int status(Setting setting) {
        if (!setting.text().matches("429|503")) {
            throw setting.invalid("Use 429 or 503.");
        }
        return Integer.parseInt(setting.text());
    }

    /** An annotation's cost belongs to its method, not to the rule. */
    private static long cost(RuleSpec spec) {
        return spec.get(Field.COST)
                .filter(cost -> cost.layer() != Setting.Layer.ANNOTATION)
                .map(cost -> cost.number(0, Limit.LARGEST_COUNT))
                .orElse(1L);
    }

    private static Route route(RuleSpec spec) {
        Set<String> methods = new LinkedHashSet<>();
        spec.get(Field.METHOD)
                .ifPresent(setting -> setting.items()
                        .forEach(item -> methods.add(
                                setting.choice(item, HttpMethod.class).name())));
        Route route = new Route(
                spec.get(Field.PATH)
                        .map(it -> PathList.checked(it, it.someItems()))
                        .orElse(List.of()),
                spec.get(Field.EXCLUDE)
                        .map(it -> PathList.checked(it, it.items()))
                        .orElse(List.of()),
                methods);
        if (route.paths().isEmpty() && !(route.excludes().isEmpty() && methods.isEmpty())) {
            throw spec.invalid(Field.PATH, "'exclude' and 'method' only narrow a path. Add one, or remove them.");
        }
        return route;
    }

    private static void checkCombination(Rule rule) {
        RuleSpec spec = rule.spec();
        if (rule.algorithm() == Algorithm.LEAKY_BUCKET && rule.maxWaitMillis() == 0) {
            throw spec.invalid(
                    Field.MAX_WAIT, "leaky-bucket queues requests, so say how long one may wait, such as 2s.");
        }
        if (rule.algorithm().isWindow() && rule.maxWaitMillis() > 0) {
            throw spec.invalid(Field.MAX_WAIT, "Only token-bucket and leaky-bucket can wait. Remove max-wait.");
        }
        if (rule.banMillis() > 0 && rule.reads(KeyPart.Source.GLOBAL)) {
            throw spec.invalid(Field.BAN, "A ban on a global rule would shut everyone out. Remove it.");
        }
        if (rule.hasPath()
                && spec.get(Field.COST)
                        .filter(cost -> cost.layer() == Setting.Layer.ANNOTATION)
                        .isPresent()) {
            throw spec.invalid(
                    Field.COST,
                    "A rule with a path is charged before its method is called. Remove the path, or set the cost beside it.");
        }
        if (rule.hasPath() && rule.reads(KeyPart.Source.EXPRESSION)) {
            throw spec.invalid(
                    Field.KEY,
                    "A rule with a path runs before there are method arguments. Remove the path or the SpEL.");
        }
    }

    private static boolean flag(RuleSpec spec, Field field, boolean otherwise) {
        return spec.get(field).map(Setting::flag).orElse(otherwise);
    }

    private static <E extends Enum<E>> E choice(RuleSpec spec, Field field, E otherwise) {
        return spec.get(field)
                .map(it -> it.choice(otherwise.getDeclaringClass()))
                .orElse(otherwise);
    }
}
