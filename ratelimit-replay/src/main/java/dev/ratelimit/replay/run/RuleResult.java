package dev.ratelimit.replay.run;

import com.fasterxml.jackson.annotation.JsonIgnore;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What one rule would have done. A request that two rules refuse counts under both.
 *
 * @param algorithm empty for a rule that has no rate
 * @param replayed false for a rule that has no path or is switched off
 * @param shadow if so, its refusals are those that it would have reported, and are not in the total
 * @param clients the distinct values of its key
 * @param refusedCallers as {@link CallerCounts} has them
 */
public record RuleResult(
        String name,
        long matched,
        long refused,
        long clients,
        long clientsRefused,
        String limit,
        String algorithm,
        boolean replayed,
        boolean shadow,
        Delays delays,
        @Nullable When when,
        List<Caller> mostRefused,
        @JsonIgnore Timeline timeline,

        @JsonIgnore @SuppressWarnings("ArrayRecordComponent")
        long[] refusedCallers) {

    /** Of the requests that would have waited for their turn. */
    public record Delays(long requests, long meanMillis, long longestMillis) {}

    /** When the refusals were. */
    public record When(Instant first, Instant last, Instant worstMinute, long refusedInWorstMinute) {}

    /** The handle is the name that the actuator knows the caller by. */
    public record Caller(String client, String handle, String plan, long requests, long refused, Instant lastRefused) {}
}
