package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Digest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What this instance decided in ten minutes. Everything is bounded and expires by the period, so a flood costs nothing
 * that was recorded in an earlier one.
 *
 * @param number the time in periods since the epoch
 */
record Period(long number, Tallies<String> counts, Tallies<Offence> offenders, Tallies<Digest> clients) {

    static final long MILLIS = Duration.ofMinutes(10).toMillis();

    /** The current one, and a full hour before it. */
    static final int KEPT = 7;

    // These keep a report to a few milliseconds. A row is four arguments, and some services refuse a command with
    // 4,000.
    private static final int COUNTS_PER_REPORT = 490;
    private static final int CLIENTS_PER_REPORT = 250;

    /** An {@link Offender} without its label, which takes too long to make for every refusal. */
    record Offence(Digest key, String rule, boolean shadow) {}

    /** The counts need no bound here, since they are named after rules and no caller can add to those. */
    Period(long number, Executor background) {
        this(
                number,
                new Tallies<>(Integer.MAX_VALUE, background),
                new Tallies<>(FleetStore.MOST_CLIENTS, background),
                new Tallies<>(FleetStore.MOST_CLIENTS, background));
    }

    /** The numbers of the periods that are kept at this time, the latest first. */
    static List<Long> keptAt(long millis) {
        return LongStream.range(0, KEPT).mapToObj(age -> millis / MILLIS - age).toList();
    }

    /** What is in it counts as sent, so it has to be sent until it is answered. */
    FleetStore.Report takeReport(long reportNumber) {
        return new FleetStore.Report(
                reportNumber,
                number,
                counts.takeUnsent(COUNTS_PER_REPORT),
                offenders.takeUnsent(CLIENTS_PER_REPORT),
                clients.takeUnsent(CLIENTS_PER_REPORT));
    }

    void markAllUnsent() {
        Stream.of(counts, offenders, clients).forEach(Tallies::markAllUnsent);
    }
}
