package dev.ratelimit.internal.config;

import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.model.OnStoreFailure;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.rules.PlanHierarchy;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.rules.Tolerance;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/** Plans, rules, and what applies to all rules. */
public record RuleSettings(
        List<Plan> plans,
        List<RuleSpec> specs,
        OnStoreFailure onStoreFailure,
        BigDecimal regionShare,
        BigDecimal tolerance,
        ZoneId timeZone,
        int maxWaiting) {

    static RuleSettings read(PropertyTree properties) {
        List<Plan> plans = new ArrayList<>(List.of(
                LimitsParser.plan("free", properties.get("plans.free", "60/min")),
                LimitsParser.plan("paid", properties.get("plans.paid", "600/min"))));
        for (String name : properties.names("plans")) {
            if (!Set.of("free", "paid").contains(Names.id(name))) {
                properties.get("plans." + name).ifPresent(limit -> plans.add(LimitsParser.plan(name, limit)));
            }
        }
        return new RuleSettings(
                withParents(plans, properties),
                properties.names("rules").stream()
                        .map(name -> spec(name, properties))
                        .filter(spec ->
                                !spec.fields().isEmpty() || !spec.plans().isEmpty())
                        .toList(),
                properties.get("on-store-failure", "local").choice(OnStoreFailure.class),
                properties.get("region-share", "1").share(),
                Tolerance.parse(properties.get("tolerance", "0%")),
                zone(properties.get("time-zone", "UTC")),
                (int) properties.get("max-waiting", "100").number(0, 100_000));
    }

    public RuleCompiler compiler(List<Consumer<Rule>> checks) {
        return new RuleCompiler(
                onStoreFailure, regionShare, BigDecimal.ONE, tolerance, new Months(timeZone, null), checks);
    }

    RuleSet onlyPlans() {
        return compiler(List.of()).compile(plans, List.of());
    }

    private static List<Plan> withParents(List<Plan> plans, PropertyTree properties) {
        Map<String, Plan> byId = PlanHierarchy.merge(plans, List.of());
        for (String name : properties.names("plan-extends")) {
            properties.get("plan-extends." + name).ifPresent(parent -> {
                if (byId.computeIfPresent(Names.id(name), (id, plan) -> plan.extending(parent)) == null) {
                    throw new InvalidSettingException(
                            parent.where() + " is for a plan that does not exist.", RuleSet.usePlans(byId));
                }
            });
        }
        return List.copyOf(byId.values());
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

    private static ZoneId zone(Setting setting) {
        try {
            return ZoneId.of(setting.text());
        } catch (DateTimeException e) {
            throw setting.invalid("Use a time zone such as UTC, Europe/Berlin or America/New_York.");
        }
    }
}
