package dev.ratelimit.internal.overload;

import dev.ratelimit.Decision;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;

/** The refusal of a request for which the instance has no room. */
public record Shed(String plan, Duration retryAfter) implements Decision {

    private static final long LONGEST_RETRY_MILLIS = 5000;

    /** Callers who are refused together are told to come back at different times. */
    public static Shed of(Standing standing) {
        return new Shed(
                standing.plan(), Duration.ofMillis(ThreadLocalRandom.current().nextLong(1, LONGEST_RETRY_MILLIS)));
    }

    @Override
    public Outcome outcome() {
        return Outcome.UNAVAILABLE;
    }

    @Override
    public String rule() {
        return "overload";
    }

    @Override
    public long limit() {
        return Long.MAX_VALUE;
    }

    @Override
    public long remaining() {
        return 0;
    }

    @Override
    public Duration resetAfter() {
        return retryAfter;
    }

    @Override
    public boolean degraded() {
        return false;
    }

    @Override
    public List<Decision> results() {
        return List.of(this);
    }

    @Override
    public void settle(long actualCost) {
        // Nothing was charged.
    }
}
