package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.RuleSpec;
import java.util.List;
import java.util.Objects;

/**
 * A key that one rule refused.
 *
 * @param label the masked key
 * @param rule as it is recorded; empty for an operator's ban or the block list
 */
public record Offender(Digest key, String label, String rule, boolean shadow) {

    public String ruleName() {
        return RuleSpec.nameIn(rule);
    }

    static Offender parse(String name) {
        List<String> fields = Row.split(name);
        return new Offender(
                Objects.requireNonNull(Digest.ofHandle(fields.get(0))),
                fields.get(1),
                fields.get(2),
                Boolean.parseBoolean(fields.get(3)));
    }

    /** The same on every instance, so that their counts add up. */
    String name() {
        return Row.join(key.handle(), label, rule, shadow);
    }
}
