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
import java.util.Objects;
import java.util.TreeMap;

/**
 * Live rules and plans laid over the configured ones. An entry that cannot be used is reported and left out, or
 * replaced by its last good value; it never takes the others with it.
 * @param entries the live rules and plans that it was made from, by field
 * @param applied the entries in force, by field
 * @param problems why an entry is not, by field
 */
record Overlay(
        RuleCompiler compiler,
        RuleSet configured,
        RuleSet rules,
        Map<String, Entry> entries,
        Map<String, Entry> applied,
        Map<String, String> problems) {

    /** The overlay of these entries on that base, with this one's entries as the last good values. */
    Overlay next(RuleSet base, Map<String, Entry> all) {
        Overlay next = new Overlay(compiler, base, base, all, Map.of(), new TreeMap<>());
        Map<String, Entry> wanted = new TreeMap<>();
        all.forEach((field, entry) -> {
            if (entry instanceof Entry.RuleOverride rule && rule.created() == null && base.rule(rule.name()) == null) {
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

    /** With what is left once changes have ended. One that has must not stay in force as an entry's last good value. */
    Overlay after(Map<String, Entry> left) {
        if (left.equals(entries)) {
            return this;
        }
        Map<String, Entry> kept = new TreeMap<>(applied);
        kept.keySet().removeIf(field -> !Objects.equals(entries.get(field), left.get(field)));
        return new Overlay(compiler, configured, rules, entries, kept, problems).next(configured, left);
    }

    /** Tries the entries one by one, and again while that helps, since a rule may need a plan or a plan a rule. */
    private Overlay withThoseThatFit(Map<String, Entry> more, Map<String, String> misfits) {
        Overlay result = this;
        Map<String, Entry> left = new TreeMap<>();
        for (Map.Entry<String, Entry> entry : more.entrySet()) {
            try {
                result = result.with(Map.ofEntries(entry));
                misfits.remove(entry.getKey());
            } catch (InvalidSettingException e) {
                misfits.put(entry.getKey(), String.valueOf(e.getMessage()).strip());
                left.put(entry.getKey(), entry.getValue());
            }
        }
        return left.size() < more.size() ? result.withThoseThatFit(left, misfits) : result;
    }

    private Overlay with(Map<String, Entry> more) {
        List<Plan> plans = new ArrayList<>();
        List<RuleSpec> layers = new ArrayList<>();
        for (Entry entry : more.values()) {
            if (entry instanceof Entry.PlanOverride plan) {
                plans.add(plan.toPlan(configured));
            } else if (entry instanceof Entry.RuleOverride rule) {
                layers.add(rule.toSpec());
            } else if (entry instanceof Entry.Damaged damaged) {
                throw new InvalidSettingException(damaged.problem(), "");
            }
        }
        Map<String, Entry> all = new TreeMap<>(applied);
        all.putAll(more);
        return new Overlay(compiler, configured, compiler.overlay(rules, plans, layers), entries, all, problems);
    }
}
