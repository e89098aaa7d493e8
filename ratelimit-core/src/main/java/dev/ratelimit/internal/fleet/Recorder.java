package dev.ratelimit.internal.fleet;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.caller.Call.KnownKeys;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.fleet.Tallies.Tally;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.text.Names;
import java.time.Clock;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Keeps this instance's last hour in its heap. This is all of the package that runs on a request's thread. */
final class Recorder implements Observer, Records {

    // Any other method is a caller's own text.
    private static final Set<String> METHODS =
            Set.of("", "GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE", "QUERY");

    final String instance;
    final Clock clock;
    private final Executor background;
    private final Map<Long, Period> periods = new ConcurrentHashMap<>();

    private volatile Step current = new Step(Long.MIN_VALUE, new Period(Long.MIN_VALUE, Runnable::run));

    Recorder(String instance, Clock clock, Executor background) {
        this.instance = instance;
        this.clock = clock;
        this.background = background;
    }

    @Override
    public void called(Outcome outcome, long nowMillis) {
        Step step = current;
        step = step.number == nowMillis / Counts.STEP_MILLIS ? step : stepAt(clock.millis());
        step.count(step.requests, "", outcome);
    }

    @Override
    public void decided(RuleDecision decision) {
        String rule = recordedRule(decision);
        if (!rule.isEmpty()) {
            // Its call has just found the step.
            Step step = current;
            step.count(step.ofRule(rule), rule, decision.outcome());
        }
    }

    @Override
    public void refused(RuleDecision decision, Origin origin) {
        long now = clock.millis();
        Period period = stepAt(now).period;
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
            if (key != null && clients.add(key.digest())) {
                Tally client = period.clients().of(key.digest(), Digest::handle);
                // In this order, or a report could take the count for sent and miss the line.
                synchronized (client) {
                    client.refusals = Refusal.add(client.refusals, cause, now, decision, caller);
                }
                client.count.increment();
            }
        }
    }

    /** Hears only who is refused, which an instance that is in no fleet still lists. */
    Observer offendersOnly() {
        return new Observer() {
            @Override
            public void decided(RuleDecision decision) {}

            @Override
            public void refused(RuleDecision decision, Origin origin) {
                countOffender(decision, stepAt(clock.millis()).period);
            }
        };
    }

    @Override
    public List<Member> members() {
        return List.of();
    }

    @Override
    public Map<String, Long> counts(List<Long> numbers) {
        return sum(tallies(numbers, Period::counts));
    }

    @Override
    public Map<String, Long> offenders(List<Long> numbers, String part) {
        return sum(tallies(numbers, Period::offenders));
    }

    @Override
    public List<String> refusals(List<Long> numbers, String client) {
        return tallies(numbers, Period::clients)
                .filter(tally -> tally.name.equals(client))
                .flatMap(Tally::lines)
                .toList();
    }

    /** The latest first. Drops those that have expired. */
    List<Period> periods() {
        long now = clock.millis();
        periods.keySet().removeIf(number -> Math.abs(now / Period.MILLIS - number) >= Period.KEPT);
        return periods(Period.keptAt(now)).toList();
    }

    private static void countOffender(RuleDecision decision, Period period) {
        if (decision.isCallersDoing()) {
            Key key = decision.key();
            period.offenders()
                    .of(
                            new Period.Offence(key.digest(), recordedRule(decision), decision.allowed()),
                            it -> new Offender(it.key(), key.toString(), it.rule(), it.shadow()).name())
                    .count
                    .increment();
        }
    }

    private static String recordedRule(RuleDecision decision) {
        return decision.rule().isEmpty() ? "" : decision.charge().rule().spec().recordedAs();
    }

    private Step stepAt(long now) {
        Step step = current;
        if (step.number != now / Counts.STEP_MILLIS) {
            Period period = periods.computeIfAbsent(now / Period.MILLIS, number -> new Period(number, background));
            step = new Step(now / Counts.STEP_MILLIS, period);
            current = step;
            periods();
        }
        return step;
    }

    private Stream<Period> periods(List<Long> numbers) {
        return numbers.stream().map(periods::get).filter(Objects::nonNull);
    }

    private Stream<Tally> tallies(List<Long> numbers, Function<Period, Tallies<?>> table) {
        return periods(numbers).flatMap(period -> table.apply(period).all().stream());
    }

    private static Map<String, Long> sum(Stream<Tally> tallies) {
        return tallies.collect(Collectors.toMap(tally -> tally.name, tally -> tally.count.sum(), Long::sum));
    }

    /** One step of the chart. It keeps the counters that it has used at hand, by result, so that counting makes no name. */
    private static final class Step {
        private final long number;
        private final Period period;
        private final @Nullable LongAdder[] requests = byResult();
        private final Map<String, @Nullable LongAdder[]> byRule = new ConcurrentHashMap<>();

        Step(long number, Period period) {
            this.number = number;
            this.period = period;
        }

        @Nullable
        LongAdder[] ofRule(String rule) {
            @Nullable LongAdder[] known = byRule.get(rule);
            return known != null ? known : byRule.computeIfAbsent(rule, first -> byResult());
        }

        @SuppressWarnings("EnumOrdinal") // Only as an index into an array in memory.
        void count(@Nullable LongAdder[] counters, String rule, Outcome outcome) {
            Counts.Result result = Counts.Result.of(outcome);
            LongAdder counter = counters[result.ordinal()];
            if (counter == null) {
                counter = period.counts().of(Counts.name(rule, number, result), Function.identity()).count;
                counters[result.ordinal()] = counter;
            }
            counter.increment();
        }

        private static @Nullable LongAdder[] byResult() {
            return new LongAdder[Counts.Result.values().length];
        }
    }
}
