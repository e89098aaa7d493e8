package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.rule.KeyPart;
import dev.ratelimit.internal.rule.Rule;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A call as the engine sees it: where the parts of a key come from. */
public interface Subject {

    Caller caller();

    /** What a missing key part counts as: the caller's address, or outside a request one shared value. */
    Key address();

    /** The part's value, or null if the call has none. */
    @Nullable
    String read(KeyPart part, Rule rule);

    /** What this call owes a rule, with the key's named parts read by {@code parts}. */
    default Claim claim(Rule rule, Function<KeyPart, @Nullable String> parts, long cost) {
        return new Claim(rule, caller().plan(), Claim.key(rule, this, parts), cost);
    }
}
