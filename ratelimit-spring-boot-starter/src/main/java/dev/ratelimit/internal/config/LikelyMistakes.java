package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.text.Setting;
import java.util.LinkedHashSet;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds settings that are legal, but almost surely do not mean what their author thinks. */
final class LikelyMistakes {
    private static final Predicate<String> CAPITAL_M =
            Pattern.compile("(?:^|[/\\s])[\\d.]*+M\\b").asPredicate();
    private static final String MINUTES = "M means minutes, not months. Write min or month.";
    private static final String NO_QUOTA =
            "No plan has a month or fixed-window limit under this rule, and only those are announced.";

    private LikelyMistakes() {}

    /** One warning for each. */
    static Set<String> in(RuleSet rules) {
        Set<String> warnings = new LinkedHashSet<>();
        find(rules.plans().stream().map(Plan::setting), CAPITAL_M, MINUTES, warnings);
        for (Rule rule : rules.rules()) {
            RuleSpec spec = rule.spec();
            find(settings(spec, Field.LIMIT, Field.BAN), CAPITAL_M, MINUTES, warnings);
            find(spec.plans().values().stream(), CAPITAL_M, MINUTES, warnings);
            if (rule.buckets().stream().noneMatch(BucketSpec::hasPeriods)) {
                find(settings(spec, Field.NOTIFY_AT), share -> true, NO_QUOTA, warnings);
            }
        }
        return warnings;
    }

    private static Stream<Setting> settings(RuleSpec spec, Field... fields) {
        return Stream.of(fields).flatMap(field -> spec.get(field).stream());
    }

    private static void find(Stream<Setting> settings, Predicate<String> sign, String advice, Set<String> warnings) {
        settings.forEach(setting -> setting.items().stream()
                .filter(sign)
                .forEach(item -> warnings.add(setting.invalid(item, advice).getMessage())));
    }
}
