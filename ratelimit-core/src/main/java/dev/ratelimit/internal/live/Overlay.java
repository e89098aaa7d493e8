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
import java.util.stream.Stream;

/**
 * Live rules, plans and switches laid over the configured ones. An entry that cannot be used is reported and left out,
 * or replaced by its last good value; it never takes the others with it. It does not change once it is made.
 */
final class Overlay {

    final RuleCompiler compiler;
    final RuleSet configured;
    /** What it was made from, by field. */
    final Map<String, Entry> entries;
    /** Why an entry is not in force, by field. */
    final Map<String, String> problems = new TreeMap<>();

    private final Map<String, Entry> applied = new TreeMap<>();
    private RuleSet rules;

    Overlay(RuleCompiler compiler, RuleSet configured, Map<String, Entry> entries, Map<String, Entry> lastGood) {
        this.compiler = compiler;
        this.configured = configured;
        this.entries = entries;
        rules = configured;
        List<Entry> wanted = new ArrayList<>();
        for (Entry entry : entries.values()) {
            if (entry.kind() == Kind.RULE
                    && !entry.isDamaged()
                    && entry.created() == null
                    && configured.rule(entry.name()) == null) {
                problems.put(entry.field(), "It overrides a rule that is no longer configured.");
            } else {
                wanted.add(entry);
            }
        }
        try {
            lay(wanted);
        } catch (InvalidSettingException oneOfThem) {
            List<Entry> unfit = layThoseThatFit(wanted, problems);
            layThoseThatFit(
                    unfit.stream()
                            .flatMap(entry -> Stream.ofNullable(lastGood.get(entry.field())))
                            .toList(),
                    new HashMap<>());
        }
    }

    RuleSet rules() {
        return rules;
    }

    /** Where two entries set a switch, the one whose field comes later counts. */
    Switches switches() {
        Map<String, String> values = new HashMap<>();
        applied.values().stream()
                .filter(entry -> entry.kind() == Kind.SWITCHES)
                .forEach(entry -> values.putAll(entry.layers().values()));
        return Switches.of(values);
    }

    /** The overlay of these entries on that base, with this one's entries as the last good values. */
    Overlay next(RuleSet base, Map<String, Entry> all) {
        return new Overlay(compiler, base, all, applied);
    }

    /** With what is left once changes have ended. One that has must not stay in force as an entry's last good value. */
    Overlay after(Map<String, Entry> left) {
        Map<String, Entry> kept = new HashMap<>(applied);
        kept.keySet().removeIf(field -> !Objects.equals(entries.get(field), left.get(field)));
        return new Overlay(compiler, configured, left, kept);
    }

    /**
     * Tries the entries one by one, and again while that helps, since a rule may need a plan or a plan a rule. Gives
     * those left.
     */
    private List<Entry> layThoseThatFit(List<Entry> more, Map<String, String> misfits) {
        List<Entry> left = new ArrayList<>();
        for (Entry entry : more) {
            try {
                lay(List.of(entry));
                misfits.remove(entry.field());
            } catch (InvalidSettingException e) {
                misfits.put(entry.field(), String.valueOf(e.getMessage()).strip());
                left.add(entry);
            }
        }
        return left.size() < more.size() ? layThoseThatFit(left, misfits) : left;
    }

    /** All of them, or if it throws, none. */
    private void lay(List<Entry> more) {
        List<Plan> plans = new ArrayList<>();
        List<RuleSpec> specs = new ArrayList<>();
        for (Entry entry : more) {
            if (entry.problem() != null) {
                throw new InvalidSettingException(entry.problem(), "");
            } else if (entry.kind() == Kind.PLAN) {
                plans.add(entry.toPlan(configured));
            } else if (entry.kind() == Kind.RULE) {
                specs.add(entry.toSpec());
            }
        }
        if (!plans.isEmpty() || !specs.isEmpty()) {
            rules = compiler.overlay(rules, plans, specs);
        }
        more.forEach(entry -> applied.put(entry.field(), entry));
    }
}
