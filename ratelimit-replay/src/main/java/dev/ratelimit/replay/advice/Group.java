package dev.ratelimit.replay.advice;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The callers who share one setting of a rule's limits.
 *
 * @param plan null if the rule has the same limits for every plan
 */
record Group(Rule rule, @Nullable Plan plan) {

    /** As they were typed, before the region's share. */
    List<Limit> typedLimits() {
        Setting typed = plan == null
                ? rule.spec().get(Field.LIMIT).orElseThrow()
                : rule.spec().limitOf(plan);
        return LimitsParser.parse(typed).each();
    }

    String property() {
        return "ratelimit.rules." + rule.name() + (plan == null ? ".limit" : ".plans." + plan.name());
    }

    /** What setting {@link #property} to these limits lays over the rule. */
    RuleSpec layer(String limits) {
        Setting setting = new Setting(property(), Setting.Layer.PROPERTIES, limits);
        return plan == null
                ? new RuleSpec(rule.name(), Map.of(Field.LIMIT, setting), Map.of())
                : new RuleSpec(rule.name(), Map.of(), Map.of(plan.id(), setting));
    }
}
