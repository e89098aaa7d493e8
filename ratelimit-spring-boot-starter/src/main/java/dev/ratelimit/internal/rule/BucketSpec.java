package dev.ratelimit.internal.rule;

import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * One limit of one rule, as a store needs it. Compared by identity: every rule set makes its own, so whatever is
 * cached under a spec lapses when the rule changes.
 */
public final class BucketSpec {

    private final String name;
    private final String banName;
    private final Algorithm algorithm;
    private final Limit limit;
    private final long maxWaitMillis;
    private final long banMillis;
    private final BucketSpec fallback;

    /**
     * @param rule the rule's id
     * @param plan the plan's id where each plan has a bucket of its own, and otherwise null
     * @param fallbackShare the part of the limit that one instance allows while the store is away
     */
    public BucketSpec(
            String rule,
            @Nullable String plan,
            Algorithm algorithm,
            Limit limit,
            long maxWaitMillis,
            long banMillis,
            BigDecimal fallbackShare) {
        // Neither the count nor the burst is in the name, so what was spent stays spent when they change.
        this.name = rule + (plan == null ? "" : "." + plan) + ":" + algorithm.code() + ":" + limit.periodMillis();
        this.banName = rule + ":ban";
        this.algorithm = algorithm;
        this.limit = limit;
        this.maxWaitMillis = maxWaitMillis;
        this.banMillis = banMillis;
        this.fallback = fallbackShare.compareTo(BigDecimal.ONE) == 0
                ? this
                : new BucketSpec(
                        rule, plan, algorithm, limit.scaled(fallbackShare), maxWaitMillis, banMillis, BigDecimal.ONE);
    }

    /** A plain bucket with no waiting and no ban. */
    public static BucketSpec of(String rule, Algorithm algorithm, Limit limit) {
        return new BucketSpec(rule, null, algorithm, limit, 0, 0, BigDecimal.ONE);
    }

    /** Tells this bucket from its owner's others. */
    public String name() {
        return name;
    }

    /** Where the owner's ban is kept; all of a rule's buckets share it. */
    public String banName() {
        return banName;
    }

    public Algorithm algorithm() {
        return algorithm;
    }

    public Limit limit() {
        return limit;
    }

    public long maxWaitMillis() {
        return maxWaitMillis;
    }

    public long banMillis() {
        return banMillis;
    }

    /** This instance's share of the bucket. */
    public BucketSpec fallback() {
        return fallback;
    }

    @Override
    public String toString() {
        return name + " " + limit;
    }
}
