package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Rule;
import java.util.List;
import java.util.Map;

/**
 * Describes {@code ratelimit.rules.<name>} to IDEs, which need a type to complete a map's values. Nothing binds to it.
 *
 * @param path Spring MVC path patterns that the rule applies to, such as /api/**
 * @param exclude path patterns that the rule leaves out
 * @param method HTTP methods that the rule applies to; by default all
 * @param when terms that must all hold for the rule to apply: anonymous, plan:NAME, authority:NAME, header:NAME,
 *     param:NAME, claim:NAME (those three also with =VALUE), host:NAME, ip:BLOCK or bean:NAME
 * @param unless terms as in when, any one of which keeps the rule from applying
 * @param programmatic whether code uses the rule through RateLimiter, so that it needs no path or annotation
 * @param key what calls are counted by: client (the default), ip, subnet:N, principal, global, header:NAME,
 *     param:NAME, path:VARIABLE, claim:NAME or bean:NAME; several make one composite key
 * @param limit limits such as 60/min, 10/s burst 50, 5000/month or 2 concurrent, or unlimited, or 0; by default those
 *     of the caller's plan
 * @param plans limits by plan, which replace the rule's limit for callers on that plan
 * @param algorithm how calls are counted; by default token-bucket
 * @param cost tokens that one call takes; by default 1
 * @param count which calls stay charged; by default all
 * @param maxWait how long a call may wait for its turn instead of being refused, such as 2s
 * @param ban how long a refused key stays refused, such as 15m
 * @param shadow whether the rule only reports what it would refuse
 * @param enabled whether the rule applies; by default true
 * @param onStoreFailure what the rule does while the store is away; by default ratelimit.on-store-failure
 * @param status the status of a refusal: 429 (the default) or 503
 * @param notifyAt shares of a month or fixed-window limit at which a QuotaThresholdEvent is published, such as 80%
 * @param tolerance the most by which the fleet may exceed the limit, such as 5%; by default ratelimit.tolerance
 */
public record RuleProperties(
        List<String> path,
        List<String> exclude,
        List<String> method,
        List<String> when,
        List<String> unless,
        boolean programmatic,
        List<String> key,
        List<String> limit,
        Map<String, List<String>> plans,
        RateAlgorithm algorithm,
        long cost,
        Rule.Count count,
        String maxWait,
        String ban,
        boolean shadow,
        boolean enabled,
        OnStoreFailure onStoreFailure,
        int status,
        List<String> notifyAt,
        String tolerance) {

    /** The algorithms that a rule can choose. */
    public enum RateAlgorithm {
        TOKEN_BUCKET,
        FIXED_WINDOW,
        SLIDING_LOG,
        SLIDING_COUNTER,
        LEAKY_BUCKET
    }
}
