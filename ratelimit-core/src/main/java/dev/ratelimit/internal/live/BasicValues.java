package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.KeyParser;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What release 0.1.0 can apply of an entry's lasting values. They have been checked, so they parse. A field that is
 * not named here is kept from that release, so a new one needs no thought.
 */
final class BasicValues {

    private static final Set<String> AS_THEY_ARE = Set.of(
            "name",
            "created",
            "path",
            "exclude",
            "method",
            "programmatic",
            "algorithm",
            "cost",
            "count",
            "max-wait",
            "ban",
            "shadow",
            "enabled",
            "on-store-failure");

    private BasicValues() {}

    static Map<String, String> of(Kind kind, Map<String, String> values, RuleSet configured) {
        if (kind.isPerClient() || kind == Kind.SWITCHES || values.isEmpty()) {
            return values;
        }
        boolean created = kind == Kind.RULE
                ? values.containsKey("created")
                : configured.plan(values.getOrDefault("name", "")) == null;
        Map<String, String> basic = new TreeMap<>();
        values.forEach((key, text) -> {
            Setting setting = EntryFormat.setting(values, key);
            if (key.equals("limit") || key.startsWith(Entry.RuleOverride.PLAN_PREFIX)) {
                // With no rate left, the configured limit is the best there is. What was created has none beneath.
                basic.compute(key, (same, none) -> rates(setting, text).orElse(created ? "unlimited" : null));
            } else if (key.equals("key")) {
                basic.put(key, withoutSubnets(setting, text));
            } else if (AS_THEY_ARE.contains(key)) {
                basic.put(key, text);
            }
        });
        if (kind == Kind.PLAN && !basic.containsKey("limit")) {
            return created ? Map.of("name", values.getOrDefault("name", ""), "limit", "unlimited") : Map.of();
        }
        return basic;
    }

    /** The limits without months and concurrent calls. */
    private static Optional<String> rates(Setting setting, String typed) {
        Limits all = LimitsParser.parse(setting);
        List<Limit> rates = all.each().stream()
                .filter(limit -> limit.kind() == Limit.Kind.RATE)
                .toList();
        if (all.zero()) {
            // However it was typed: it may have been as "0 concurrent".
            return Optional.of(all.toString());
        }
        return rates.size() == all.each().size()
                ? Optional.of(typed)
                : Optional.of(new Limits(rates, false).toString()).filter(text -> !rates.isEmpty());
    }

    /** The nearest thing to a subnet is each of its addresses. */
    private static String withoutSubnets(Setting setting, String typed) {
        List<KeyPart> parts = KeyParser.parse(setting);
        List<KeyPart> basic = parts.stream()
                .map(part -> part.source() == KeyPart.Source.SUBNET ? KeyPart.IP : part)
                .toList();
        return basic.equals(parts)
                ? typed
                : basic.stream().map(KeyPart::toString).collect(Collectors.joining(","));
    }
}
