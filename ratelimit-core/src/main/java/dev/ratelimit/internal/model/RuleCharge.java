package dev.ratelimit.internal.model;

import dev.ratelimit.Client;
import dev.ratelimit.internal.key.Key;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one call owes one rule.
 *
 * @param plan null where the rule runs before the caller is known
 * @param client null then too, and for an anonymous caller
 * @param lasting whether a month under this key is a customer's, which no eviction may take
 */
public record RuleCharge(
        Rule rule,
        @Nullable Client client,
        @Nullable Plan plan,
        PlanLimits limits,
        Key key,
        long cost,
        boolean lasting,
        @Nullable Doubt doubt) {

    public RuleCharge(Rule rule, @Nullable Client client, @Nullable Plan plan, PlanLimits limits, Key key, long cost) {
        this(rule, client, plan, limits, key, cost, false, null);
    }

    /** The same call under a later version of its rule. */
    public RuleCharge under(Rule later, Plan on, PlanLimits allowed) {
        return new RuleCharge(
                later,
                client,
                on,
                doubt instanceof Doubt.Unknown ? allowed.whileUnknown() : allowed,
                key,
                cost,
                lasting,
                doubt);
    }

    /** Every bucket that the key can have under the rule: those of each plan, and of a customer's own limit. */
    public Collection<BucketSpec> everyBucket() {
        Map<String, BucketSpec> byName = new LinkedHashMap<>();
        Stream.concat(limits.buckets().stream(), rule.buckets().stream())
                .forEach(spec -> byName.putIfAbsent(spec.name(), spec));
        return byName.values();
    }
}
