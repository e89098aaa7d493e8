package dev.ratelimit.internal.model;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A checked rule with all its layers merged.
 *
 * @param byPlan by plan id, for every plan
 * @param withoutPlan the rule's own limit, for a caller whose plan is not known; null if it has none
 * @param dependsOnPlan whether the caller's plan must be known before the rule can run
 * @param scale what an operator has multiplied its limits by
 * @param allowance null unless it takes the limit of some plan
 * @param status of a refusal: 429 or 503
 * @param notifyAt the shares of a quota, above 0 and up to 1, at which an event is published
 * @param tolerance the share of a capacity by which the fleet may exceed it; zero for an exact rule
 */
public record Rule(
        String name,
        String id,
        Route route,
        Condition condition,
        List<KeyPart> key,
        Map<String, PlanLimits> byPlan,
        @Nullable PlanLimits withoutPlan,
        boolean dependsOnPlan,
        Algorithm algorithm,
        long cost,
        Count count,
        long maxWaitMillis,
        long banMillis,
        boolean programmatic,
        boolean shadow,
        boolean enabled,
        OnStoreFailure onStoreFailure,
        int status,
        List<BigDecimal> notifyAt,
        BigDecimal tolerance,
        BigDecimal scale,
        @Nullable Allowance allowance,
        RuleSpec spec) {

    /** The requests that a rule meets. With no paths it meets none, and with no methods it meets them all. */
    public record Route(List<String> paths, List<String> excludes, Set<String> methods) {}

    /** Which calls stay charged. */
    public enum Count {
        ALL,
        FAILURES,
        SUCCESSES
    }

    /** The plan may be null where the rule has a limit of its own. */
    public PlanLimits limits(@Nullable Plan plan) {
        return Objects.requireNonNull(plan == null ? withoutPlan : byPlan.get(plan.id()));
    }

    /** Every bucket that one key can have under this rule, whatever its plan. */
    public Collection<BucketSpec> buckets() {
        Map<String, BucketSpec> byName = new LinkedHashMap<>();
        Stream.concat(byPlan.values().stream(), Stream.ofNullable(withoutPlan))
                .flatMap(limits -> limits.buckets().stream())
                .forEach(spec -> byName.putIfAbsent(spec.name(), spec));
        return byName.values();
    }

    /** Whether an exempt plan can be let off it. Failures count for everyone: a stolen account can guess too. */
    public boolean isWaivable() {
        return count != Count.FAILURES;
    }

    /** Whether it shares the plan's month and permits with other rules. */
    public boolean sharesAllowance() {
        return allowance != null && allowance.isSharedBy(id);
    }

    public boolean hasPath() {
        return !route.paths().isEmpty();
    }

    /** Whether no two clients share a bucket under it, where {@code ratelimit.client.key} is this. */
    public boolean countsByClient(KeyPart clientKey) {
        for (KeyPart part : key) {
            if (part.namesClient(clientKey)) {
                return true;
            }
        }
        return false;
    }

    /** Whether a caller cannot make new keys under it at will, given that their own id is vouched for. */
    public boolean hasBoundedKeys(KeyPart clientKey) {
        for (KeyPart part : key) {
            boolean chosen = switch (part.source()) {
                case IP, SUBNET -> true;
                case HEADER, PARAM, PATH -> !part.namesClient(clientKey);
                default -> false;
            };
            if (chosen) {
                return false;
            }
        }
        return true;
    }

    /** Whether its key or its condition asks requests for a parameter. */
    public boolean readsParams() {
        return reads(KeyPart.Source.PARAM) || condition.has(kind -> kind == Term.Kind.PARAM);
    }

    public boolean reads(KeyPart.Source source) {
        for (KeyPart part : key) {
            if (part.source() == source) {
                return true;
            }
        }
        return false;
    }

    /**
     * Which rules take their limit from the caller's plan. Under one key, they share the plan's month and its permits.
     *
     * @param rules their ids, without those that are on trial as shadow rules
     * @param monthRules by plan id, those under which the plan's month is not replaced
     * @param notifyAt the thresholds of them all, since a call under any of them may be the one that reaches a threshold
     */
    public record Allowance(Set<String> rules, Map<String, List<String>> monthRules, List<BigDecimal> notifyAt) {

        /** A rule with no other to share with keeps buckets of its own, so its count stays whichever layer its limit is from. */
        public boolean isSharedBy(String id) {
            return rules.size() > 1 && rules.contains(id);
        }
    }
}
