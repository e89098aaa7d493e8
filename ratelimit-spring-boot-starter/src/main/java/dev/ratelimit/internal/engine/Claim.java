package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.rule.Allowance;
import dev.ratelimit.internal.rule.KeyPart;
import dev.ratelimit.internal.rule.Plan;
import dev.ratelimit.internal.rule.Rule;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What one call owes one rule.
 *
 * @param plan null where the rule does not depend on it and the caller is not known yet
 */
public record Claim(Rule rule, @Nullable Plan plan, Key key, long cost, Allowance allowance) {

    public Claim(Rule rule, @Nullable Plan plan, Key key, long cost) {
        this(rule, plan, key, cost, rule.allowance(plan));
    }

    /** The key that a rule counts a subject by. A missing part is replaced by the address. */
    public static Key key(Rule rule, Subject subject, Function<KeyPart, @Nullable String> parts) {
        if (rule.key().size() == 1) {
            return part(rule.key().get(0), subject, parts);
        }
        List<KeyValue> values = new ArrayList<>();
        rule.key().forEach(part -> values.addAll(part(part, subject, parts).values()));
        return Key.of(values);
    }

    private static Key part(KeyPart part, Subject subject, Function<KeyPart, @Nullable String> parts) {
        return switch (part.source()) {
            case CLIENT -> subject.caller().key();
            case IP -> subject.address();
            case GLOBAL -> Key.SHARED;
            default -> {
                String value = parts.apply(part);
                String text = value == null ? "" : part.normalise(value);
                yield text.isBlank() ? subject.address() : Key.of(KeyValue.id(text));
            }
        };
    }
}
