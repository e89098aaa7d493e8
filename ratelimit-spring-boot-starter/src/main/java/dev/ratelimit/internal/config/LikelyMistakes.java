package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import java.util.LinkedHashSet;
import java.util.Set;

/** Finds settings that are legal, but almost surely do not mean what their author thinks. */
final class LikelyMistakes {
    private static final String NO_QUOTA =
            "No plan has a month or fixed-window limit under this rule, and only those are announced.";

    private LikelyMistakes() {}

    /** One warning for each. */
    static Set<String> in(RuleSet rules) {
        Set<String> warnings = new LinkedHashSet<>();
        for (Rule rule : rules.rules()) {
            if (rule.buckets().stream().noneMatch(BucketSpec::hasPeriods)) {
                rule.spec()
                        .get(Field.NOTIFY_AT)
                        .ifPresent(setting -> setting.items()
                                .forEach(item -> warnings.add(
                                        setting.invalid(item, NO_QUOTA).getMessage())));
            }
        }
        return warnings;
    }
}
