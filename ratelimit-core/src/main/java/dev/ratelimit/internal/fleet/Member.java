package dev.ratelimit.internal.fleet;

import java.time.Duration;
import java.util.List;

/**
 * One instance, as it last described itself.
 *
 * @param silentMillis how long ago that was
 */
public record Member(String id, Status status, long lastSeenMillis, long silentMillis) {

    /** Two heartbeats missed, and some slack. */
    private static final Duration PRESUMED_GONE = Duration.ofSeconds(35);

    /**
     * What an instance says of itself.
     *
     * @param mode empty unless it is set for this instance alone
     * @param scale likewise
     * @param application what it is an instance of; empty if its key prefix already says so
     * @param overload whom it is shedding and why; empty if nobody
     */
    public record Status(
            String release,
            String storeState,
            boolean degraded,
            String fingerprint,
            String mode,
            String scale,
            String application,
            String overload) {

        public String line() {
            return Row.join(release, storeState, degraded, fingerprint, mode, scale, application, overload);
        }
    }

    /** The line is the time, the number of its last report, and the status. */
    public static Member parse(String id, String line, long nowMillis) {
        List<String> fields = Row.split(line);
        long seen = Long.parseLong(fields.get(0));
        Status status = new Status(
                fields.get(2),
                fields.get(3),
                Boolean.parseBoolean(fields.get(4)),
                fields.get(5),
                fields.get(6),
                fields.get(7),
                fields.get(8),
                fields.get(9));
        return new Member(id, status, seen, nowMillis - seen);
    }

    /** The same instance, for one that can no longer hear it. */
    Member unheard() {
        return new Member(id, status, lastSeenMillis, PRESUMED_GONE.toMillis() + 1);
    }

    /** It has died, or is cut off from the store. */
    public boolean isSilent() {
        return silentMillis > PRESUMED_GONE.toMillis();
    }
}
