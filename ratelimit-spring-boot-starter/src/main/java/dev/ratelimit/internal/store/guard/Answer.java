package dev.ratelimit.internal.store.guard;

import dev.ratelimit.internal.store.Reading;
import java.util.List;

/** What came of asking the shared store. */
public sealed interface Answer {

    record Answered(List<Reading> readings) implements Answer {}

    /** An overloaded store is there, and merely had no time for this call. */
    record Failed(String reason, boolean overloaded) implements Answer {}
}
