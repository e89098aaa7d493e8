package dev.ratelimit.sample.tryit;

import dev.ratelimit.Decision.Outcome;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What each algorithm made of the same requests. Times are milliseconds from the start of a window.
 *
 * @param arrivals when each request came
 * @param outage when the store was down, if it ever was
 */
record Simulation(
        long period, List<Long> arrivals, @Nullable Span outage, List<Lane> lanes) {

    /** From one time up to, but not including, another. */
    record Span(long from, long to) {

        boolean contains(long time) {
            return from <= time && time < to;
        }
    }

    /**
     * @param rule the fields of the rule, as in {@code application.yml}
     * @param steps one for each arrival
     * @param burstLeftOut whether the limit had a burst, which a window cannot have
     */
    record Lane(String algorithm, Map<String, String> rule, List<Step> steps, boolean burstLeftOut) {}

    /**
     * The engine's answer to one request.
     *
     * @param delay how long it waited for its turn
     * @param remaining the tokens left, unless nothing was counted
     * @param degraded whether it was decided without the store
     * @param busiest of the requests up to this one
     */
    record Step(
            boolean allowed,
            Outcome outcome,
            long delay,
            @Nullable Long remaining,
            long retryAfterSeconds,
            boolean degraded,
            Busiest busiest) {}

    /** The first span of one period in which the most requests went through. */
    record Busiest(long from, int allowed) {}
}
