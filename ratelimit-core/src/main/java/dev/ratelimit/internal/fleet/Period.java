package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.caller.KnownKeys;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.text.Periods;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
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

    /** An {@link Offender} without its label, which takes too long to make for every refusal. */
    record Offence(Digest key, String rule, boolean shadow) {}

    Period(long number) {
        this(
                number,
                new Tallies<>(FleetStore.MOST_COUNTERS),
                new Tallies<>(FleetStore.MOST_CLIENTS),
                new Tallies<>(FleetStore.MOST_CLIENTS));
    }

    /** The numbers of the periods that are kept at this time, the latest first. */
    static List<Long> keptAt(long millis) {
        return LongStream.range(0, KEPT).mapToObj(age -> millis / MILLIS - age).toList();
    }

    long expiresAtMillis() {
        return (number + KEPT) * MILLIS;
    }

    void markAllUnsent() {
        counts.markAllUnsent();
        offenders.markAllUnsent();
        clients.markAllUnsent();
    }

    /** One client's refusals by this instance in one period. Thread-safe. */
    static final class ClientLog implements Row {

        private final Digest client;
        // The latest comes last.
        private final List<Refusal> refusals = new ArrayList<>(1);

        ClientLog(Digest client) {
            this.client = client;
        }

        synchronized void add(Refusal.Cause cause, long nowMillis, RuleDecision decision, KnownKeys caller) {
            Refusal alike = null;
            for (int i = refusals.size() - 1; i >= 0 && alike == null; i--) {
                alike = refusals.get(i).cause().equals(cause) ? refusals.remove(i) : null;
            }
            if (refusals.size() == FleetStore.MOST_REFUSALS) {
                refusals.remove(0);
            }
            long retryMillis = decision.retryAfter().toMillis();
            refusals.add(new Refusal(
                    cause,
                    alike == null ? nowMillis : alike.firstMillis(),
                    nowMillis,
                    alike == null ? 1 : alike.count() + 1,
                    retryMillis < Reading.FOREVER_MILLIS ? Periods.seconds(retryMillis) : 0,
                    decision.rule().isEmpty() ? 0 : decision.charge().cost(),
                    // Labels and handles take too long to make for every refusal of a flood.
                    alike != null && alike.lastMillis() / 1000 == nowMillis / 1000
                            ? alike.sender()
                            : Refusal.Sender.of(decision.key(), caller)));
        }

        synchronized List<Refusal> refusals() {
            return List.copyOf(refusals);
        }

        @Override
        public String name() {
            return client.handle();
        }

        @Override
        public String lines() {
            return refusals().stream().map(Refusal::line).collect(Collectors.joining("\n"));
        }
    }
}
