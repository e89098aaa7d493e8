package dev.ratelimit.internal.overload;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.support.ComeBackLater;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/**
 * A request's claim to be served.
 *
 * @param rank lower goes first
 * @param group what operators are told: a plan's name, {@code anonymous}, or a class of paths
 * @param label the caller's masked id or address
 * @param caller whose use of the server it counts as
 * @param sponsor who answers for a caller that has not been served lately: their address if anyone could have made up
 *     their id, and else their account
 */
public record Standing(int rank, String group, String plan, String label, Object caller, Object sponsor) {

    /** More than there can be plans. */
    private static final int CLASS_OF_PATHS = 1_000_000;

    private static final long LONGEST_RETRY_MILLIS = 5000;

    public Standing critical() {
        return new Standing(rank - CLASS_OF_PATHS, "critical", plan, label, caller, sponsor);
    }

    public Standing sheddable() {
        return new Standing(rank + CLASS_OF_PATHS, "sheddable", plan, label, caller, sponsor);
    }

    /** Callers who are refused together are told to come back at different times. */
    public Decision shed() {
        Duration wait = Duration.ofMillis(ThreadLocalRandom.current().nextLong(1, LONGEST_RETRY_MILLIS));
        return new ComeBackLater(Decision.Outcome.UNAVAILABLE, "overload", plan, wait, false, List.of());
    }
}
