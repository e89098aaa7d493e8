package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Digest;
import java.time.Duration;
import java.util.stream.LongStream;

/**
 * What this instance decided in ten minutes. Everything is bounded and expires by the period, so a flood costs nothing
 * that was recorded in an earlier one.
 *
 * @param number the time in periods since the epoch
 */
record Period(
        long number,
        Tallies<Counter, Counter> counts,
        Tallies<Offence, Offender> offenders,
        Tallies<Digest, ClientLog> clients) {

    static final long MILLIS = Duration.ofMinutes(10).toMillis();

    /** The current one, and a full hour before it. */
    static final int KEPT = 7;

    // A reader gets all of them in one script, during which Redis answers no check.
    static final int MOST_COUNTERS = 5000;
    static final int MOST_CLIENTS = 4000;

    /** An {@link Offender} without its label, which takes too long to make for every refusal. */
    record Offence(Digest key, String rule, boolean shadow) {}

    Period(long number) {
        this(number, new Tallies<>(MOST_COUNTERS), new Tallies<>(MOST_CLIENTS), new Tallies<>(MOST_CLIENTS));
    }

    /** The numbers of the periods that are kept at this time, the latest first. */
    static LongStream keptAt(long millis) {
        return LongStream.range(0, KEPT).map(age -> millis / MILLIS - age);
    }

    long expiresAtMillis() {
        return (number + KEPT) * MILLIS;
    }

    void markAllUnsent() {
        counts.markAllUnsent();
        offenders.markAllUnsent();
        clients.markAllUnsent();
    }
}
