package dev.ratelimit.internal.rule;

import dev.ratelimit.internal.rule.Rule.Count;
import dev.ratelimit.internal.rule.Rule.OnStoreFailure;
import dev.ratelimit.internal.rule.Rule.Route;
import java.math.BigDecimal;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Turns what was typed into a rule, or says why it cannot work. Start-up and live changes share it.
 *
 * @param checks what only outer layers know, such as path syntax and the store's abilities; they throw to refuse
 */
public record RuleCompiler(
        OnStoreFailure onStoreFailure, BigDecimal regionShare, BigDecimal fallbackShare, List<Consumer<Rule>> checks) {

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

    /** Compiles a rule against all plans, given by id. */
    public Rule compile(RuleSpec spec, Map<String, Plan> plans) {
        List<KeyPart> key = spec.get(Field.KEY).map(KeyPart::parse).orElse(List.of(KeyPart.CLIENT));
        Algorithm algorithm = choice(spec, Field.ALGORITHM, Algorithm.TOKEN_BUCKET);
        long maxWait =
                spec.get(Field.MAX_WAIT).map(it -> it.millis(LONGEST_WAIT)).orElse(0L);
        long ban = spec.get(Field.BAN).map(it -> it.millis(Periods.LONGEST)).orElse(0L);
        boolean dependsOnPlan = spec.get(Field.LIMIT).isEmpty() || !spec.plans().isEmpty();
        // Callers on different plans can share such a key, and would keep changing each other's limit.
        boolean bucketPerPlan = dependsOnPlan && !key.contains(KeyPart.CLIENT);

        Map<String, Allowance> allowances = new LinkedHashMap<>();
        quotas(spec, plans, algorithm).forEach((plan, quota) -> {
            List<BucketSpec> buckets = quota.limits().stream()
                    .map(limit -> new BucketSpec(
                            spec.id(), bucketPerPlan ? plan : null, algorithm, limit, maxWait, ban, fallbackShare))
                    .toList();
            allowances.put(plan, new Allowance(quota, buckets));
        });
        if (!dependsOnPlan) {
            Allowance forAll = allowances.values().iterator().next();
            allowances.replaceAll((plan, own) -> forAll);
        }
        Rule rule = new Rule(
                spec.name(),
                spec.id(),
                route(spec),
                key,
                allowances,
                dependsOnPlan,
                algorithm,
                cost(spec),
                choice(spec, Field.COUNT, Count.ALL),
                maxWait,
                ban,
                flag(spec, Field.PROGRAMMATIC, false),
                flag(spec, Field.SHADOW, false),
                flag(spec, Field.ENABLED, true),
                choice(spec, Field.ON_STORE_FAILURE, onStoreFailure),
                spec);
        checkCombination(rule);
        checks.forEach(check -> check.accept(rule));
        return rule;
    }

    private Map<String, Quota> quotas(RuleSpec spec, Map<String, Plan> plans, Algorithm algorithm) {
        spec.plans().forEach((plan, setting) -> {
            if (!plans.containsKey(plan)) {
                throw new InvalidSettingException(
                        setting.where() + " names a plan that does not exist.", RuleSet.usePlans(plans));
            }
        });
        // Checked even where every plan overrides it.
        spec.get(Field.LIMIT).ifPresent(Quota::parse);
        Map<String, Quota> quotas = new LinkedHashMap<>();
        for (Plan plan : plans.values()) {
            Setting setting = spec.limitOf(plan);
            Quota quota = Quota.parse(setting);
            quota.limits().forEach(limit -> checkLimit(limit, setting, spec, algorithm));
            quotas.put(plan.id(), quota.scaled(regionShare));
        }
        return quotas;
    }

    private static void checkLimit(Limit limit, Setting setting, RuleSpec spec, Algorithm algorithm) {
        String usage = "Rule '" + spec.name() + "' uses it with " + Names.of(algorithm);
        if (algorithm.isWindow() && limit.capacity() != limit.count()) {
            throw setting.invalid(usage + ", which has no burst. Remove the burst, or use token-bucket.");
        }
        if (algorithm == Algorithm.SLIDING_LOG && limit.count() > Algorithm.LARGEST_LOG) {
            throw setting.invalid(
                    usage + ", which counts to at most " + Algorithm.LARGEST_LOG + ". Use sliding-counter.");
        }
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
