package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.fleet.Tallies.Unsent;
import java.util.List;
import java.util.stream.Stream;

/**
 * What Redis lacks of one period, or as much of it as keeps the script to a few milliseconds.
 *
 * @param number rises with each report, so that one sent again after a lost reply is not counted twice
 */
record Report(long number, Period period, List<Unsent> counts, List<Unsent> offenders, List<Unsent> clients) {

    // A row is four arguments, and some services refuse a command with 4,000.
    static final int MOST_COUNTS = 490;
    static final int MOST_CLIENTS = 250;

    static Report of(long number, Period period) {
        return new Report(
                number,
                period,
                period.counts().unsent(MOST_COUNTS),
                period.offenders().unsent(MOST_CLIENTS),
                period.clients().unsent(MOST_CLIENTS));
    }

    boolean isEmpty() {
        return counts.isEmpty() && offenders.isEmpty() && clients.isEmpty();
    }

    void markSent() {
        Stream.of(counts, offenders, clients).flatMap(List::stream).forEach(Unsent::markSent);
    }
}
