package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.Setting;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * One request for an edit.
 *
 * @param id the edit's, in the history
 * @param gate is asked once the edit has passed every check, and can find out what it would do. It stops a preview
 */
public record Submission(String principal, String id, Predicate<Supplier<Forecast>> gate) {

    /** For an edit that is just made. */
    public static Submission by(String principal) {
        return new Submission(principal, UUID.randomUUID().toString(), forecast -> true);
    }

    Edit edit(long atMillis, Edit.Action action, String field, Layers before, Layers after) {
        return new Edit(id, atMillis, Setting.printable(principal), action, field, false, before, after);
    }

    boolean goesAhead(Supplier<Forecast> forecast) {
        return gate.test(forecast);
    }
}
