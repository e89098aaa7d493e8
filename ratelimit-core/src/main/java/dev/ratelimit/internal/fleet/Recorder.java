package dev.ratelimit.internal.fleet;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.text.Names;
import java.time.Clock;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Keeps this instance's last hour in its heap. This is all of the package that runs on a request's thread. */
public final class Recorder implements Observer, Records {

    // Any other method is a caller's own text.
    private static final Set<String> METHODS =
            Set.of("", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY");

    private final Map<Long, Period> periods = new ConcurrentHashMap<>();
    private final String instance;
    final Clock clock;
    private volatile Period current = new Period(Long.MIN_VALUE);

    public Recorder(String instance, Clock clock) {
        this.instance = instance;
        this.clock = clock;
    }

    /** {@link #called} has just found the period. Reading the clock again would be a twentieth of a check's time. */
    @Override
    public void decided(RuleDecision decision) {
        if (!decision.rule().isEmpty()) {
            count(current, new Counter(decision.rule(), 0, Counter.Result.of(decision.outcome())));
        }
    }

    @Override
    public void called(Outcome outcome) {
        long now = clock.millis();
        count(period(now), new Counter("", now / Counter.STEP_MILLIS, Counter.Result.of(outcome)));
    }

    @Override
    public void refused(RuleDecision decision, Origin origin) {
        long now = clock.millis();
        Period period = period(now);
        Key key = decision.key();
        if (decision.isCallersDoing()) {
            period.offenders()
                    .of(
                            new Period.Offence(key.digest(), decision.rule(), decision.allowed()),
                            it -> new Offender(it.key(), key.toString(), it.rule(), it.shadow()))
                    .count
                    .increment();
        }
        Refusal.Cause cause = new Refusal.Cause(
                instance,
                decision.rule(),
                decision.plan(),
                decision.decidingCharge()
                        .map(charge -> charge.spec().limit().toString())
                        .orElse(""),
                Names.of(decision.outcome()),
                METHODS.contains(origin.method()) ? origin.method() : "OTHER",
                origin.route(decision.rule()));
        Set<Digest> clients = new HashSet<>();
        clients.add(key.digest());
        origin.callers().forEach(caller -> clients.add(caller.digest()));
        for (Digest client : clients) {
            Tallies.Tally<ClientLog> tally = period.clients().of(client, ClientLog::new);
            // In this order, or a report could take the count for sent and miss the line.
            tally.row.add(cause, now);
            tally.count.increment();
        }
    }

    @Override
    public Map<Counter, Long> counts() {
        return sum(Period::counts);
    }

    @Override
    public Map<Offender, Long> offenders() {
        return sum(Period::offenders);
    }

    @Override
    public List<Refusal> refusals(Digest client) {
        return periods().stream()
                .map(period -> period.clients().row(client))
                .filter(Objects::nonNull)
                .flatMap(log -> log.refusals().stream())
                .toList();
    }

    /** The latest first. Drops those that have expired. */
    List<Period> periods() {
        long now = clock.millis();
        periods.keySet().removeIf(number -> Math.abs(now / Period.MILLIS - number) >= Period.KEPT);
        return Period.keptAt(now).stream()
                .map(periods::get)
                .filter(Objects::nonNull)
                .toList();
    }

    private static void count(Period period, Counter counter) {
        period.counts().of(counter, Function.identity()).count.increment();
    }

    private Period period(long now) {
        Period period = current;
        if (period.number() != now / Period.MILLIS) {
            period = periods.computeIfAbsent(now / Period.MILLIS, Period::new);
            current = period;
            periods();
        }
        return period;
    }

    private <R extends Row> Map<R, Long> sum(Function<Period, Tallies<?, R>> table) {
        Map<R, Long> sums = new HashMap<>();
        for (Period period : periods()) {
            table.apply(period).all().forEach(tally -> sums.merge(tally.row, tally.count.sum(), Long::sum));
        }
        return sums;
    }
}
