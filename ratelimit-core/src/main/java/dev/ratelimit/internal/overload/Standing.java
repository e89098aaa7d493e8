package dev.ratelimit.internal.overload;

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

    public Standing critical() {
        return new Standing(rank - CLASS_OF_PATHS, "critical", plan, label, caller, sponsor);
    }

    public Standing sheddable() {
        return new Standing(rank + CLASS_OF_PATHS, "sheddable", plan, label, caller, sponsor);
    }
}
