package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.RuleCharge;
import java.util.HashMap;
import java.util.Map;
import java.util.function.LongSupplier;

/**
 * Shares out places to wait in. One key gets at most half of them. Half are also set aside, in equal parts, for the
 * rules that can wait, so that a flood on one rule leaves room for the others. Not thread-safe.
 */
final class Places {

    private final int size;
    private final LongSupplier rulesThatWait;
    private final Map<String, Integer> byRule = new HashMap<>();
    private final Map<Line, Integer> byLine = new HashMap<>();
    private int taken;

    /** With the rule, because all global rules have the same key. */
    private record Line(String rule, Digest key) {
        static Line of(RuleCharge charge) {
            return new Line(charge.rule().id(), charge.key().digest());
        }
    }

    Places(int size, LongSupplier rulesThatWait) {
        this.size = size;
        this.rulesThatWait = rulesThatWait;
    }

    boolean admit(RuleCharge charge) {
        int free = size - taken;
        return byLine.getOrDefault(Line.of(charge), 0) < Math.max(1, size / 2)
                && (free > size / 2 || free > keptForOthersThan(charge.rule().id()));
    }

    void take(RuleCharge charge) {
        taken++;
        byRule.merge(charge.rule().id(), 1, Integer::sum);
        byLine.merge(Line.of(charge), 1, Integer::sum);
    }

    void free(RuleCharge charge) {
        taken--;
        byRule.computeIfPresent(charge.rule().id(), (same, count) -> count == 1 ? null : count - 1);
        byLine.computeIfPresent(Line.of(charge), (same, count) -> count == 1 ? null : count - 1);
    }

    int taken() {
        return taken;
    }

    /** The parts that other rules have yet to use. A rule that is still within its own part need not leave any. */
    private long keptForOthersThan(String rule) {
        long rules = Math.max(1, rulesThatWait.getAsLong());
        long part = Math.max(1, size / 2 / rules);
        if (byRule.getOrDefault(rule, 0) < part) {
            return 0;
        }
        long used = byRule.values().stream()
                .mapToLong(count -> Math.min(count, part))
                .sum();
        return Math.max(0, rules * part - used);
    }
}
