package dev.ratelimit.internal.rules;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Rule.Allowance;
import dev.ratelimit.internal.model.Rule.Count;
import dev.ratelimit.internal.model.Rule.Route;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns what was typed into rules, or says why it cannot work. Start-up and live changes share it.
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
    private static final int MOST_TOLERANCE_PERCENT = 50;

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

    public static BigDecimal tolerance(Setting setting) {
        return setting.text().equals("0") ? BigDecimal.ZERO : setting.percent(setting.text(), MOST_TOLERANCE_PERCENT);
    }

    public RuleCompiler withScale(BigDecimal scale) {
        return new RuleCompiler(onStoreFailure, regionShare, scale, defaultTolerance, months, checks);
    }

    public RuleCompiler withChecks(List<Consumer<Rule>> checks) {
        return new RuleCompiler(onStoreFailure, regionShare, scale, defaultTolerance, months, checks);
    }

    /** Of two plans with one id the later counts; two such rules are layers, the later on top. */
    public RuleSet compile(Collection<Plan> plans, Collection<RuleSpec> layers) {
        return overlay(new RuleSet(Map.of(), Map.of(), regionShare), plans, layers);
    }

    /** The base with these plans replaced or added, and these layers laid over the rules of their names or added. */
    public RuleSet overlay(RuleSet base, Collection<Plan> morePlans, Collection<RuleSpec> layers) {
        Map<String, Plan> plans = merge(base.plans(), morePlans);
        Map<String, Rule> rules = new LinkedHashMap<>();
        Map<String, RuleSpec> specs = new LinkedHashMap<>();
        for (Rule rule : base.rules()) {
            rules.put(rule.id(), rule);
            specs.put(rule.id(), rule.spec());
        }
        layers.forEach(layer -> specs.merge(layer.id(), layer, RuleSpec::overriddenBy));
        Set<String> layered = layers.stream().map(RuleSpec::id).collect(Collectors.toSet());
        Allowance allowance = RuleLimits.allowance(specs.values(), plans.values());
        // All that draw on the allowance have the same one.
        boolean sameAllowance = base.rules().stream()
                .flatMap(rule -> Stream.ofNullable(rule.allowance()))
                .limit(1)
                .allMatch(allowance::equals);
        specs.forEach((id, spec) -> {
            Rule old = rules.get(id);
            // Every rule has limits for every plan, so a changed plan changes them all.
            if (old == null
                    || !morePlans.isEmpty()
                    || layered.contains(id)
                    || (!sameAllowance && old.allowance() != null)) {
                rules.put(
                        id, new Draft(spec, RuleLimits.takesAny(spec, plans.values()) ? allowance : null).rule(plans));
            }
        });
        return new RuleSet(plans, rules, regionShare);
    }

    /**
     * One customer's limits under a rule.
     *
     * @param ownLimits by rule id, each in place of the kinds of limit that it names
     * @param renewal when their months begin, or null for the calendar's
     */
    public PlanLimits forClient(Rule rule, Plan plan, Map<String, Setting> ownLimits, @Nullable Instant renewal) {
        Limits limits = RuleLimits.of(rule.spec(), plan);
        Setting own = ownLimits.get(rule.id());
        if (own != null) {
            // As if it were the rule's own limit, so that it meets the same checks.
            Map<Field, Setting> fields = new HashMap<>(rule.spec().fields());
            fields.put(Field.LIMIT, own);
            // They may name other plans than the customer's.
            fields.keySet().removeAll(Set.of(Field.WHEN, Field.UNLESS));
            new Draft(new RuleSpec(rule.name(), fields, Map.of()), null).rule(Map.of(plan.id(), plan));
            limits = LimitsParser.parse(own).over(limits);
        }
        Draft draft = withScale(rule.scale()).new Draft(rule.spec(), rule.allowance());
        PlanLimits exact = draft.buckets(
                rule.dependsOnPlan() ? plan : null,
                limits,
                renewal == null ? months : months.renewingFrom(renewal),
                draft.allowances(plan, limits, ownLimits));
        return tolerant(exact, rule.tolerance());
    }

    /** A plan that replaces another and says nothing of a parent keeps that one's. */
    private static Map<String, Plan> merge(Collection<Plan> base, Collection<Plan> more) {
        Map<String, Plan> plans = new LinkedHashMap<>();
        Stream.concat(base.stream(), more.stream())
                .forEach(plan -> plans.merge(
                        plan.id(), plan, (old, next) -> next.parent() == null ? next.extending(old.parent()) : next));
        plans.replaceAll((id, plan) -> plan.withAncestors(ancestors(plan, plans)));
        return plans;
    }

    private static List<String> ancestors(Plan plan, Map<String, Plan> plans) {
        List<Plan> line = new ArrayList<>(List.of(plan));
        Setting name = plan.parent();
        while (name != null && !name.items().isEmpty()) {
            Plan parent = plans.get(Names.id(name.text()));
            if (parent == null) {
                throw name.invalid(RuleSet.usePlans(plans));
            }
            boolean seen = line.contains(parent);
            line.add(parent);
            if (seen) {
                throw name.invalid("The plans extend each other in a cycle: "
                        + line.stream().map(Plan::name).collect(Collectors.joining(", ")) + ". Remove one link.");
            }
            name = parent.parent();
        }
        return line.stream().skip(1).map(Plan::id).toList();
    }

    /** Beside an exact limit every call asks the store anyway, so nothing would be gained. */
    private static PlanLimits tolerant(PlanLimits exact, BigDecimal tolerance) {
        return tolerance.signum() > 0
                        && exact.buckets().stream()
                                .allMatch(bucket -> bucket.algorithm().allowsTolerance())
                ? new PlanLimits(
                        exact.stated(),
                        exact.buckets().stream()
                                .map(bucket -> bucket.withTolerance(tolerance))
                                .toList())
                : exact;
    }

    /** One rule, with the fields read that its buckets depend on. */
    private final class Draft {
        private final RuleSpec spec;
        private final @Nullable Allowance allowance;
        private final List<KeyPart> key;
        private final Algorithm algorithm;
        private final long maxWait;
        private final long ban;
        private final OnStoreFailure ifStoreFails;
        private final Count count;

        Draft(RuleSpec spec, @Nullable Allowance allowance) {
            this.spec = spec;
            this.allowance = allowance;
            key = read(Field.KEY, KeyParser::parse, List.of(KeyPart.CLIENT));
            algorithm = read(Field.ALGORITHM, it -> it.choice(it.text(), Algorithm.FOR_RATES), Algorithm.TOKEN_BUCKET);
            maxWait = read(Field.MAX_WAIT, it -> it.millis(LONGEST_WAIT), 0L);
            ban = read(Field.BAN, it -> it.millis(Periods.LONGEST), 0L);
            ifStoreFails = read(Field.ON_STORE_FAILURE, it -> it.choice(OnStoreFailure.class), onStoreFailure);
            count = read(Field.COUNT, it -> it.choice(Count.class), Count.ALL);
        }

        Rule rule(Map<String, Plan> plans) {
            Limits ownLimits = RuleLimits.own(spec).orElse(null);
            spec.plans().forEach((plan, setting) -> {
                if (!plans.containsKey(plan)) {
                    throw new InvalidSettingException(
                            setting.where() + " names a plan that does not exist.", RuleSet.usePlans(plans));
                }
            });
            // A live limit may leave each plan its month.
            boolean dependsOnPlan = ownLimits == null
                    || !spec.plans().isEmpty()
                    || (spec.configured() != null
                            && plans.values().stream()
                                    .anyMatch(plan -> !RuleLimits.of(spec, plan).equals(ownLimits)
                                            || RuleLimits.takesMonthOf(spec, plan)));
            PlanLimits exact = ownLimits == null ? null : buckets(null, ownLimits, months, Map.of());
            Map<String, PlanLimits> byPlan = new LinkedHashMap<>();
            for (Plan plan : plans.values()) {
                Limits limits = RuleLimits.of(spec, plan);
                checkAlgorithm(limits, spec.limitOf(plan));
                byPlan.put(
                        plan.id(),
                        exact != null && !dependsOnPlan
                                ? exact
                                : buckets(plan, limits, months, allowances(plan, limits, Map.of())));
            }
            Route route = route();
            checkCombination(!route.paths().isEmpty());
            BigDecimal tolerance = toleranceFor(Stream.concat(byPlan.values().stream(), Stream.ofNullable(exact)));
            // Stores tell buckets apart by identity, so plans that share theirs go on doing so.
            PlanLimits own = exact == null ? null : tolerant(exact, tolerance);
            byPlan.replaceAll((id, limits) -> own != null && !dependsOnPlan ? own : tolerant(limits, tolerance));
            Rule rule = new Rule(
                    spec.name(),
                    spec.id(),
                    route,
                    ConditionParser.parse(spec, plans),
                    key,
                    byPlan,
                    own,
                    dependsOnPlan,
                    algorithm,
                    hasMethodsCost() ? 1 : read(Field.COST, it -> it.number(0, Limit.LARGEST_COUNT), 1L),
                    count,
                    maxWait,
                    ban,
                    read(Field.PROGRAMMATIC, Setting::flag, false),
                    read(Field.SHADOW, Setting::flag, false),
                    read(Field.ENABLED, Setting::flag, true),
                    ifStoreFails,
                    read(Field.STATUS, it -> Integer.valueOf(it.matching("429|503", "Use 429 or 503.")), 429),
                    RuleLimits.thresholds(spec),
                    tolerance,
                    scale,
                    allowance,
                    spec);
            checks.forEach(check -> check.accept(rule));
            return rule;
        }

        /** The plan is null where these limits hold whatever the plan. */
        PlanLimits buckets(
                @Nullable Plan plan, Limits typed, Months calendar, Map<Limit.Kind, List<String>> allowances) {
            Limits inForce = typed.scaled(regionShare).underScale(scale, algorithm);
            List<BucketSpec> buckets = new ArrayList<>();
            for (Limit limit : inForce.each()) {
                String ofPlan = plan != null && isPerPlan(limit) ? plan.id() : null;
                BucketSpec bucket = new BucketSpec(
                                spec.countedAs(), ofPlan, algorithm, limit, maxWait, ban, ifStoreFails)
                        .withMonths(calendar);
                if (ban > 0 && count != Count.ALL) {
                    bucket = bucket.withStrikes();
                }
                List<String> drawing = allowances.get(limit.kind());
                if (drawing != null) {
                    bucket = bucket.asAllowanceOf(drawing);
                } else if (allowance != null
                        && allowance.rules().contains(spec.id())
                        && (allowance.rules().size() == 1 || raises(plan, limit))) {
                    bucket = bucket.afterAllowance();
                }
                buckets.add(bucket);
            }
            return new PlanLimits(inForce, List.copyOf(buckets));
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
                    || RuleLimits.months(LimitsParser.parse(own).over(plan.limits()))
                            .anyMatch(plan.limits().each()::contains);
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
                    && RuleLimits.months(plan.limits()).anyMatch(own -> own.count() <= limit.count());
        }

        /** The default passes over a rule that must be exact, and such a rule's own tolerance is refused. */
        private BigDecimal toleranceFor(Stream<PlanLimits> limits) {
            BigDecimal tolerance = read(Field.TOLERANCE, RuleCompiler::tolerance, defaultTolerance);
            String obstacle = tolerance.signum() == 0
                    ? null
                    : whyExact(limits.flatMap(it -> it.buckets().stream()).toList());
            if (obstacle != null && spec.get(Field.TOLERANCE).isPresent()) {
                throw spec.invalid(
                        Field.TOLERANCE, "A rule with " + obstacle + " stays exact. Remove one of the two, or use 0%.");
            }
            return obstacle == null ? tolerance : BigDecimal.ZERO;
        }

        private @Nullable String whyExact(List<BucketSpec> buckets) {
            if (count != Count.ALL) {
                return "count: " + Names.of(count);
            } else if (ban > 0) {
                return "a ban";
            } else if (maxWait > 0) {
                return "max-wait";
            } else if (ifStoreFails == OnStoreFailure.CLOSED) {
                return "on-store-failure: closed";
            } else if (buckets.isEmpty()
                    || buckets.stream().anyMatch(bucket -> bucket.algorithm().allowsTolerance())) {
                return null;
            }
            return buckets.stream().allMatch(BucketSpec::holdsPermits) ? "only concurrent limits" : Names.of(algorithm);
        }

        private Route route() {
            Set<String> methods = new LinkedHashSet<>();
            spec.get(Field.METHOD)
                    .ifPresent(it -> it.items()
                            .forEach(item -> methods.add(
                                    it.choice(item, HttpMethod.class).name())));
            List<String> paths = read(Field.PATH, it -> PathList.checked(it, it.someItems()), List.of());
            List<String> excludes = read(Field.EXCLUDE, it -> PathList.checked(it, it.items()), List.of());
            if (paths.isEmpty() && !(excludes.isEmpty() && methods.isEmpty())) {
                throw spec.invalid(Field.PATH, "'exclude' and 'method' only narrow a path. Add one, or remove them.");
            }
            return new Route(paths, excludes, methods);
        }

        private void checkAlgorithm(Limits limits, Setting setting) {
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
        }

        private void checkCombination(boolean hasPath) {
            if (algorithm == Algorithm.LEAKY_BUCKET && maxWait == 0) {
                throw spec.invalid(
                        Field.MAX_WAIT, "leaky-bucket queues requests, so say how long one may wait, such as 2s.");
            }
            if (algorithm.isWindow() && maxWait > 0) {
                throw spec.invalid(Field.MAX_WAIT, "Only token-bucket and leaky-bucket can wait. Remove max-wait.");
            }
            if (ban > 0 && key.stream().anyMatch(part -> part.source() == KeyPart.Source.GLOBAL)) {
                throw spec.invalid(Field.BAN, "A ban on a global rule would shut everyone out. Remove it.");
            }
            if (hasPath && hasMethodsCost()) {
                throw spec.invalid(
                        Field.COST,
                        "A rule with a path is charged before its method is called. Remove the path, or set the cost beside it.");
            }
            if (hasPath && key.stream().anyMatch(part -> part.source() == KeyPart.Source.EXPRESSION)) {
                throw spec.invalid(
                        Field.KEY,
                        "A rule with a path runs before there are method arguments. Remove the path or the SpEL.");
            }
        }

        /** An annotation's cost belongs to its method, not to the rule. */
        private boolean hasMethodsCost() {
            return read(Field.COST, cost -> cost.layer() == Setting.Layer.ANNOTATION, false);
        }

        private <T> T read(Field field, Function<Setting, T> reader, T otherwise) {
            return spec.get(field).map(reader).orElse(otherwise);
        }
    }
}
