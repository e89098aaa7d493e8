package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.rules.RuleCompiler;
import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Live rules and plans laid over the configured ones. An entry that cannot be used is reported and left out, or
 * replaced by its last good value; it never takes the others with it.
 *
 * @param applied the entries in force, by field
 * @param problems why an entry is not, by field
 */
record Overlay(
        RuleCompiler compiler,
        RuleSet configured,
        RuleSet rules,
        Map<String, Entry> applied,
        Map<String, String> problems) {

    /** The overlay of these entries on that base, with this one's entries as the last good values. */
    Overlay next(RuleSet base, Map<String, Entry> entries) {
        Overlay next = new Overlay(compiler, base, base, Map.of(), new TreeMap<>());
        Map<String, Entry> wanted = new TreeMap<>();
        entries.forEach((field, entry) -> {
            if (entry instanceof Entry.RuleOverride rule && !rule.created() && base.rule(rule.name()) == null) {
                next.problems.put(field, "It overrides a rule that is no longer configured.");
            } else {
                wanted.put(field, entry);
            }
        });
        try {
            return wanted.isEmpty() ? next : next.with(wanted);
        } catch (InvalidSettingException oneOfThem) {
            Overlay usable = next.withThoseThatFit(wanted, next.problems);
            Map<String, Entry> lastGood = new TreeMap<>(applied);
            lastGood.keySet().removeIf(field -> !wanted.containsKey(field) || usable.applied.containsKey(field));
            return usable.withThoseThatFit(lastGood, new HashMap<>());
        }
    }

    /** A change that has ended must not stay in force as an entry's last good value. */
    Overlay withoutLastGood(List<Change> ended) {
        Map<String, Entry> kept = new TreeMap<>(applied);
        ended.forEach(change -> kept.remove(change.field()));
        return new Overlay(compiler, configured, rules, kept, problems);
    }

    /** Tries the entries one by one, and again while that helps, since a rule may need a plan or a plan a rule. */
    private Overlay withThoseThatFit(Map<String, Entry> entries, Map<String, String> misfits) {
        Overlay result = this;
        Map<String, Entry> left = new TreeMap<>();
        for (Map.Entry<String, Entry> entry : entries.entrySet()) {
            try {
                result = result.with(Map.ofEntries(entry));
                misfits.remove(entry.getKey());
            } catch (InvalidSettingException e) {
                misfits.put(entry.getKey(), String.valueOf(e.getMessage()).strip());
                left.put(entry.getKey(), entry.getValue());
            }
        }
        return left.size() < entries.size() ? result.withThoseThatFit(left, misfits) : result;
    }

    private Overlay with(Map<String, Entry> entries) {
        List<Plan> plans = new ArrayList<>();
        List<RuleSpec> layers = new ArrayList<>();
        for (Entry entry : entries.values()) {
            if (entry instanceof Entry.PlanOverride plan) {
                plans.add(plan.toPlan(configured));
            } else if (entry instanceof Entry.RuleOverride rule) {
                layers.add(rule.toSpec());
            } else if (entry instanceof Entry.Damaged damaged) {
                throw new InvalidSettingException(damaged.problem(), "");
            }
        }
        Map<String, Entry> all = new TreeMap<>(applied);
        all.putAll(entries);
        return new Overlay(compiler, configured, compiler.overlay(rules, plans, layers), all, problems);
    }
}
