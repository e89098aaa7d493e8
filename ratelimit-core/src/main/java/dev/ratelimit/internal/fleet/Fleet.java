package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers an operator's questions for every instance, or for this one alone where the store cannot. */
public final class Fleet implements AutoCloseable {

    private static final Duration SILENT_LISTED = Duration.ofMinutes(5);

    private final Supplier<Member.Status> status;
    private final Recorder own;
    private final @Nullable Reporter reporter;

    /**
     * What was asked for, and whom it covers.
     *
     * @param shared whether it covers every instance
     * @param problem why not, unless there is no store to share through
     */
    public record Answer<T>(
            T value, boolean shared, @Nullable String problem) {}

    /** This instance comes first among the members. While it is cut off, those that it last knew of are silent. */
    public record Overview(List<Member> members, Counts counts) {}

    /** An instance that is alone has no store. One that has leaves it alone while it is not {@code reachable}. */
    public static Fleet of(
            String id,
            Supplier<Member.Status> status,
            @Nullable FleetStore store,
            BooleanSupplier reachable,
            Notices notices,
            FleetSize size,
            Clock clock) {
        Recorder own = new Recorder(id, clock, Threads.timer());
        Reporter reporter =
                store == null ? null : new Reporter(status, own, store, reachable, notices, size, System::nanoTime);
        return new Fleet(status, own, reporter);
    }

    Fleet(Supplier<Member.Status> status, Recorder own, @Nullable Reporter reporter) {
        this.status = status;
        this.own = own;
        this.reporter = reporter;
    }

    /** This instance's. */
    public String id() {
        return own.instance;
    }

    /**
     * Begins to report. An application that does not belong here is stopped first, so that it never appears among the
     * instances, where it would stop the rightful one's.
     */
    public void join() {

        if (reporter == null) {
            return;
        }
        String application = status.get().application();
        if (!application.isEmpty()) {
            Self.refuseToShare(application, ask(Records::members).value(), reporter.storeName());
        }
        reporter.start();
    }

    /** Hears this instance's decisions. With the fleet turned off, it keeps only the most refused. */
    public Observer observer(boolean enabled) {
        return enabled ? own : own.offendersOnly();
    }

    public Answer<Overview> overview() {
        return ask(records -> {
            long now = own.clock.millis();
            List<Member> members = new ArrayList<>(List.of(new Member(id(), status.get(), now, 0)));
            (records.equals(own) && reporter != null
                            ? reporter.lastPresent().stream().map(Member::unheard)
                            : records.members().stream())
                    .filter(other -> !other.id().equals(id()) && other.silentMillis() < SILENT_LISTED.toMillis())
                    .sorted(Comparator.comparing(Member::id))
                    .forEach(members::add);
            return new Overview(members, Counts.of(records.counts(kept()), now));
        });
    }

    /** The most refused come first. Under one rule, by the name that it is recorded as. With an empty name, under any. */
    public Answer<List<Map.Entry<Offender, Long>>> mostRefused(int most, String rule) {
        return ask(records -> ranked(records, rule).limit(most).toList());
    }

    /** When the store came back without its data, if that was within the last hour. */
    public Optional<Instant> lostAt() {
        return reporter == null ? Optional.empty() : reporter.lostAt();
    }

    /** Those whom this instance refused, the most refused first. */
    public Stream<Map.Entry<Offender, Long>> mostRefusedHere() {
        return ranked(own, "");
    }

    /** The latest come first. */
    public Answer<List<Refusal>> refusals(Digest client) {
        return ask(records -> records.refusals(kept(), client.handle()).stream()
                .map(Refusal::parse)
                .sorted(Comparator.comparingLong(Refusal::lastMillis).reversed())
                .toList());
    }

    @Override
    public void close() {

        if (reporter != null) {
            reporter.close();
        }
    }

    private <T> Answer<T> ask(Function<Records, T> question) {
        if (reporter == null) {
            return new Answer<>(question.apply(own), false, null);
        }
        try {
            return new Answer<>(question.apply(reporter.shared()), true, null);
        } catch (StoreException e) {
            return new Answer<>(question.apply(own), false, e.reason());
        } catch (RuntimeException unreadable) {
            return new Answer<>(
                    question.apply(own), false, reporter.storeName() + " holds records that this release cannot read");
        }
    }

    private Stream<Map.Entry<Offender, Long>> ranked(Records records, String rule) {
        return records.offenders(kept(), rule.isEmpty() ? "" : Row.join("", rule, "")).entrySet().stream()
                .sorted(Map.Entry.<String, Long>comparingByValue().reversed())
                .map(row -> Map.entry(Offender.parse(row.getKey()), row.getValue()))
                .filter(row -> rule.isEmpty() || row.getKey().rule().equals(rule));
    }

    private List<Long> kept() {
        return Period.keptAt(own.clock.millis());
    }
}
