package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.model.RuleCharge;
import java.time.Duration;
import java.util.List;

/** Times during which a rule admits no call for one key. A charge stands for its rule and its key. Thread-safe. */
public interface Pauses {

    Pauses NONE = new Pauses() {};

    /** When the pause ends, on the engine's clock; a time that has passed if there is none. Asks no store. */
    default long endMillis(RuleCharge charge) {
        return 0;
    }

    /** Never shortens a pause. Does not wait for the store. */
    default void pause(RuleCharge charge, Duration duration) {}

    /** Throws if there is a pause to lift and the store does not answer. */
    default void lift(List<RuleCharge> charges) {}

    /** Throws as {@link #lift} does. */
    default void liftAll() {}
}
