package dev.ratelimit.internal.model;

import dev.ratelimit.internal.key.Key;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Why a caller's plan may not be the one that a charge was made under. */
public sealed interface Doubt {
    /** The longest that a caller is told to wait while their plan is in doubt. */
    long RETRY_MILLIS = 2000;

    /** The caller was not identified, because a resolver failed or their address floods the lookup with invented ids. */
    Doubt UNIDENTIFIED = new Unidentified();

    /** See {@link #UNIDENTIFIED}. */
    record Unidentified() implements Doubt {}

    /**
     * The lookup's answer has expired, and is being renewed.
     *
     * @param renewed waits for that, and gives the charge as it then is
     */
    record Expired(Supplier<RuleCharge> renewed) implements Doubt {}

    /**
     * The charge has no month. The call is added to the caller's months if those are open.
     *
     * @param owner the key that the rule has for the caller if their id is a customer's; null if that is not their own
     */
    record Unknown(@Nullable Key owner) implements Doubt {}
}
