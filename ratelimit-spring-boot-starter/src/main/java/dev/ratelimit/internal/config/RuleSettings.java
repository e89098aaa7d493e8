package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** Plans, rules, and what applies to all rules. */
public record RuleSettings(List<Plan> plans, List<RuleSpec> specs, RuleCompiler compiler, int maxWaiting) {

    static RuleSettings read(PropertyTree properties) {
        return new RuleSettings(
                plans(properties),
                properties.names("rules").stream()
                        .map(name -> spec(name, properties))
                        .filter(spec ->
                                !spec.fields().isEmpty() || !spec.plans().isEmpty())
                        .toList(),
                new RuleCompiler(
                        properties.get("on-store-failure", "local").choice(OnStoreFailure.class),
                        properties.get("region-share", "1").share(),
                        BigDecimal.ONE,
                        RuleCompiler.tolerance(properties.get("tolerance", "0%")),
                        new Months(zone(properties.get("time-zone", "UTC")), null),
                        List.of()),
                (int) properties.get("max-waiting", "100").number(0, 100_000));
    }

    public RuleCompiler compiler(List<Consumer<Rule>> checks) {
        return compiler.withChecks(checks);
    }

    /** The rules of an application that has no annotations. */
    public RuleSet compile(List<Consumer<Rule>> checks) {
        return compiler(checks).compile(plans, specs);
    }

    private static List<Plan> plans(PropertyTree properties) {
        Map<String, Plan> byId = new LinkedHashMap<>();
        byId.put("free", LimitsParser.plan("free", properties.get("plans.free", "60/min")));
        byId.put("paid", LimitsParser.plan("paid", properties.get("plans.paid", "600/min")));
        properties
                .entries("plans")
                .forEach((name, limit) -> byId.putIfAbsent(Names.id(name), LimitsParser.plan(name, limit)));
        properties.entries("plan-extends").forEach((name, parent) -> {
            if (byId.computeIfPresent(Names.id(name), (id, plan) -> plan.extending(parent)) == null) {
                throw new InvalidSettingException(
                        parent.where() + " is for a plan that does not exist.", RuleSet.usePlans(byId));
            }
        });
        return List.copyOf(byId.values());
    }

    private static RuleSpec spec(String name, PropertyTree properties) {
        String rule = "rules." + name + ".";
        Map<Field, Setting> fields = new EnumMap<>(Field.class);
        for (Field field : Field.values()) {
            properties.get(rule + Names.of(field)).ifPresent(setting -> fields.put(field, setting));
        }
        Map<String, Setting> plans = new HashMap<>();
        properties.entries(rule + "plans").forEach((plan, limit) -> plans.put(Names.id(plan), limit));
        return new RuleSpec(name, fields, plans);
    }

    private static ZoneId zone(Setting setting) {
        try {
            return ZoneId.of(setting.text());
        } catch (DateTimeException e) {
            throw setting.invalid("Use a time zone such as UTC, Europe/Berlin or America/New_York.");
        }
    }
}
