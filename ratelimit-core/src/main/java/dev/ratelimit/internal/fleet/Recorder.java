package dev.ratelimit.internal.fleet;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.caller.KnownKeys;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.text.Names;
import java.time.Clock;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Keeps this instance's last hour in its heap. This is all of the package that runs on a request's thread. */
final class Recorder implements Observer, Records {

    // Any other method is a caller's own text.
    private static final Set<String> METHODS =
            Set.of("", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY");

    private final Map<Long, Period> periods = new ConcurrentHashMap<>();
    private final String instance;
    final Clock clock;
    private volatile Step current = new Step(Long.MIN_VALUE, new Period(Long.MIN_VALUE));

    Recorder(String instance, Clock clock) {
        this.instance = instance;
        this.clock = clock;
    }

    /** {@link #called} has just found the step. Reading the clock again would be a twentieth of a check's time. */
    @Override
    public void decided(RuleDecision decision) {
        if (!decision.rule().isEmpty()) {
            current.count(recordedRule(decision), decision.outcome());
        }
    }

    @Override
    public void called(Outcome outcome) {
        step(clock.millis()).count("", outcome);
    }

    @Override
    public void refused(RuleDecision decision, Origin origin) {
        long now = clock.millis();
        Period period = step(now).period;
        countOffender(decision, period);
        Refusal.Cause cause = new Refusal.Cause(
                instance,
                decision.rule(),
                decision.plan(),
                decision.decidingCharge()
                        .map(charge -> charge.spec().limit().toString())
                        .orElse(""),
                Names.of(decision.outcome()),
                METHODS.contains(origin.method()) ? origin.method() : "OTHER",
                origin.route(decision.rule()),
                decision.key().digest());
        KnownKeys caller = origin.caller();
        Set<Digest> clients = new HashSet<>();
        for (Key key :
                Arrays.asList(decision.key(), caller.address(), caller.offered().id(), caller.account())) {
            if (key != null) {
                clients.add(key.digest());
            }
        }
        for (Digest client : clients) {
            Tallies.Tally<Period.ClientLog> tally = period.clients().of(client, Period.ClientLog::new);
            // In this order, or a report could take the count for sent and miss the line.
            tally.row.add(cause, now, decision, caller);
            tally.count.increment();
        }
    }

    @Override
    public Map<Counter, Long> counts() {
        return sum(Period::counts);
    }

    @Override
    public Map<Offender, Long> offenders(String rule) {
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

    /** Hears only who is refused, which an instance that is in no fleet still lists. */
    Observer offendersOnly() {
        return new Observer() {
            @Override
            public void decided(RuleDecision decision) {}

            @Override
            public void refused(RuleDecision decision, Origin origin) {
                countOffender(decision, step(clock.millis()).period);
            }
        };
    }

    private static void countOffender(RuleDecision decision, Period period) {
        if (decision.isCallersDoing()) {
            Key key = decision.key();
            period.offenders()
                    .of(
                            new Period.Offence(key.digest(), recordedRule(decision), decision.allowed()),
                            it -> new Offender(it.key(), key.toString(), it.rule(), it.shadow()))
                    .count
                    .increment();
        }
    }

    private static String recordedRule(RuleDecision decision) {
        return decision.rule().isEmpty() ? "" : decision.charge().rule().spec().recordedAs();
    }

    private Step step(long now) {
        Step step = current;
        if (step.number != now / Counter.STEP_MILLIS) {
            step = new Step(now / Counter.STEP_MILLIS, periods.computeIfAbsent(now / Period.MILLIS, Period::new));
            current = step;
            periods();
        }
        return step;
    }

    private <R extends Row> Map<R, Long> sum(Function<Period, Tallies<?, R>> table) {
        Map<R, Long> sums = new HashMap<>();
        for (Period period : periods()) {
            table.apply(period).all().forEach(tally -> sums.merge(tally.row, tally.count.sum(), Long::sum));
        }
        return sums;
    }

    /** One step of the chart. It keeps the tallies that it has used at hand, so that counting makes no key. */
    private static final class Step {

        private final long number;
        private final Period period;
        private final Map<String, Tallies.@Nullable Tally<?>[]> byRule = new ConcurrentHashMap<>();

        Step(long number, Period period) {
            this.number = number;
            this.period = period;
        }

        /** The rule is empty for a whole request. */
        @SuppressWarnings("EnumOrdinal") // Only as an index into an array in memory.
        void count(String rule, Outcome outcome) {
            Tallies.@Nullable Tally<?>[] byResult = byRule.get(rule);
            if (byResult == null) {
                // Two threads may each make one. Both arrays lead to the same tallies.
                byResult = new Tallies.Tally<?>[Counter.Result.values().length];
                byRule.put(rule, byResult);
            }
            Counter.Result result = Counter.Result.of(outcome);
            Tallies.Tally<?> tally = byResult[result.ordinal()];
            if (tally == null || tally.isDropped()) {
                tally = period.counts().of(new Counter(rule, rule.isEmpty() ? number : 0, result), Function.identity());
                byResult[result.ordinal()] = tally;
            }
            tally.count.increment();
        }
    }
}
