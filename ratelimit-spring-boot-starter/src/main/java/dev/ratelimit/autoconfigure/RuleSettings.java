package dev.ratelimit.autoconfigure;

import dev.ratelimit.internal.rule.Field;
import dev.ratelimit.internal.rule.Names;
import dev.ratelimit.internal.rule.Plan;
import dev.ratelimit.internal.rule.Rule;
import dev.ratelimit.internal.rule.RuleCompiler;
import dev.ratelimit.internal.rule.RuleSet;
import dev.ratelimit.internal.rule.RuleSpec;
import dev.ratelimit.internal.rule.Setting;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Plans, rules, and what applies to all rules. */
record RuleSettings(
        List<Plan> plans,
        List<RuleSpec> specs,
        Rule.OnStoreFailure onStoreFailure,
        BigDecimal regionShare,
        BigDecimal fallbackShare,
        int maxWaiting) {

    static RuleSettings read(PropertyTree properties) {
        List<Plan> plans = new ArrayList<>(List.of(
                Plan.parse("free", properties.get("plans.free", "60/min")),
                Plan.parse("paid", properties.get("plans.paid", "600/min"))));
        for (String name : properties.names("plans")) {
            if (!Set.of("free", "paid").contains(Names.id(name))) {
                properties.get("plans." + name).ifPresent(limit -> plans.add(Plan.parse(name, limit)));
            }
        }
        return new RuleSettings(
                plans,
                properties.names("rules").stream()
                        .map(name -> spec(name, properties))
                        .filter(spec ->
                                !spec.fields().isEmpty() || !spec.plans().isEmpty())
                        .toList(),
                properties.get("on-store-failure", "local").choice(Rule.OnStoreFailure.class),
                properties.get("region-share", "1").share(),
                properties.get("fallback-share", "1").share(),
                (int) properties.get("max-waiting", "100").number(0, 100_000));
    }

    RuleCompiler compiler(List<Consumer<Rule>> checks) {
        return new RuleCompiler(onStoreFailure, regionShare, fallbackShare, checks);
    }

    RuleSet onlyPlans() {
        return RuleSet.of(compiler(List.of()), plans, List.of());
    }

    private static RuleSpec spec(String name, PropertyTree properties) {
        String rule = "rules." + name + ".";
        Map<Field, Setting> fields = new EnumMap<>(Field.class);
        for (Field field : Field.values()) {
            properties.get(rule + Names.of(field)).ifPresent(setting -> fields.put(field, setting));
        }
        Map<String, Setting> plans = new HashMap<>();
        for (String plan : properties.names(rule + "plans")) {
            properties.get(rule + "plans." + plan).ifPresent(setting -> plans.put(Names.id(plan), setting));
        }
        return new RuleSpec(name, fields, plans);
    }
}
