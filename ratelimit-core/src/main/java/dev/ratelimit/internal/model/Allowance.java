package dev.ratelimit.internal.model;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import java.util.Set;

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
