package dev.ratelimit.internal.observe;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.text.Setting;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Counts this instance's decisions since it started. */
@SuppressWarnings("EnumOrdinal") // Only as an index into an array in memory.
public final class DecisionCounters implements Observer {

    private final Map<Series, LongAdder> counts = new ConcurrentHashMap<>();
    // The same counters by rule, plan and outcome, where a request finds them without making a key.
    private final Map<String, Map<String, @Nullable LongAdder[]>> index = new ConcurrentHashMap<>();
    private final List<Watcher> watchers = new ArrayList<>();
    private final Map<Series, List<Runnable>> whenDropped = new HashMap<>();
    private final LongAdder fallbacks = new LongAdder();

    private Predicate<Series> isCurrent = series -> true;

    /** Is handed each counter once, and answers with what to do when that counter is dropped. */
    public interface Watcher {
        Runnable began(Series series, LongAdder count);
    }

    /** Its names come from configuration, never from callers, so there are few. */
    public record Series(String rule, String plan, Outcome outcome) {}

    @Override
    public void decided(RuleDecision result) {
        @Nullable
        LongAdder[] byOutcome = index.getOrDefault(result.rule(), Map.of()).get(result.plan());
        LongAdder counter =
                byOutcome == null ? null : byOutcome[result.outcome().ordinal()];
        (counter != null ? counter : begin(new Series(result.rule(), result.plan(), result.outcome()))).increment();
        if (result.degraded()) {
            fallbacks.increment();
        }
    }

    /** Hands over every counter, now and as they begin. */
    public synchronized void watch(Watcher watcher) {
        watchers.add(watcher);
        counts.forEach((series, count) -> show(watcher, series, count));
    }

    /**
     * Starts these rules' counters at zero. Drops those of every other rule and plan, or each name that an operator ever
     * used would keep some.
     */
    public synchronized void follow(RuleSet rules) {
        Set<String> ruleNames = new HashSet<>(Set.of(""));
        Set<String> planNames = new HashSet<>(Set.of(""));
        rules.rules().forEach(rule -> ruleNames.add(rule.name()));
        rules.plans().forEach(plan -> planNames.add(plan.name()));
        isCurrent = series -> ruleNames.contains(series.rule()) && planNames.contains(series.plan());
        for (Series series : List.copyOf(counts.keySet())) {
            if (!isCurrent.test(series)) {
                counts.remove(series);
                whenDropped.getOrDefault(series, List.of()).forEach(Runnable::run);
                whenDropped.remove(series);
            }
        }
        index.keySet().retainAll(ruleNames);
        index.values().forEach(byPlan -> byPlan.keySet().retainAll(planNames));
        ExpectedSeries.of(rules).forEach(this::begin);
    }

    public Map<Series, LongAdder> counts() {
        return Collections.unmodifiableMap(counts);
    }

    /** Decisions that a rule's {@code on-store-failure} made. */
    public long fallbacks() {
        return fallbacks.sum();
    }

    private synchronized LongAdder begin(Series series) {
        LongAdder counter = new LongAdder();
        // A request that began before its rule was deleted must not bring the counter back.
        if (!isCurrent.test(series)) {
            return counter;
        }
        LongAdder earlier = counts.putIfAbsent(series, counter);
        if (earlier != null) {
            return earlier;
        }
        @Nullable
        LongAdder[] byOutcome = index.computeIfAbsent(series.rule(), first -> new ConcurrentHashMap<>())
                .computeIfAbsent(series.plan(), first -> new LongAdder[Outcome.values().length]);
        byOutcome[series.outcome().ordinal()] = counter;
        watchers.forEach(watcher -> show(watcher, series, counter));
        return counter;
    }

    private void show(Watcher watcher, Series series, LongAdder count) {
        whenDropped.computeIfAbsent(series, first -> new ArrayList<>()).add(watcher.began(series, count));
    }

    /** The counters that exist before their first count. Prometheus sees no increase in a series that is born at 1. */
    private static final class ExpectedSeries {

        /** Every series costs the monitoring system memory, and most of a very large rule set's would stay at zero. */
        private static final int MOST = 2000;

        /** In the order in which they get their series. */
        private static final List<Outcome> OUTCOMES = List.of(
                Outcome.REFUSED,
                Outcome.NO_QUOTA,
                Outcome.BANNED,
                Outcome.UNAVAILABLE,
                Outcome.WOULD_REFUSE,
                Outcome.ALLOWED,
                Outcome.UNCHECKED,
                Outcome.COST_TOO_HIGH);

        private ExpectedSeries() {}

        static Stream<Series> of(RuleSet rules) {
            // An operator who has just changed a rule is watching it.
            List<Rule> liveFirst = rules.rules().stream()
                    .filter(Rule::enabled)
                    .sorted(Comparator.comparing(rule -> !isLive(rule)))
                    .toList();
            Stream<Series> beforeAnyRule =
                    Stream.of(Outcome.BANNED, Outcome.BLOCKED).map(it -> new Series("", "", it));
            Stream<Series> ofRules =
                    OUTCOMES.stream().flatMap(outcome -> liveFirst.stream().flatMap(rule -> of(rule, outcome, rules)));
            return Stream.concat(beforeAnyRule, ofRules).limit(MOST);
        }

        private static Stream<Series> of(Rule rule, Outcome outcome, RuleSet rules) {
            Stream<String> plans = rules.plans().stream()
                    .filter(plan -> canEnd(rule, rule.limits(plan), outcome))
                    .map(plan -> plan.name());
            // Before Spring Security has named the caller, a rule with a limit of its own runs without a plan.
            Stream<String> none = Stream.ofNullable(rule.withoutPlan())
                    .filter(limits -> canEnd(rule, limits, outcome))
                    .map(limits -> "");
            return Stream.concat(plans, none).map(plan -> new Series(rule.name(), plan, outcome));
        }

        private static boolean canEnd(Rule rule, PlanLimits limits, Outcome outcome) {
            boolean counted = !limits.buckets().isEmpty();
            boolean zero = limits.stated().zero();
            return switch (outcome) {
                case ALLOWED -> !zero;
                case NO_QUOTA -> zero;
                // Any rule can be put in shadow at a moment's notice.
                case WOULD_REFUSE -> counted || zero;
                case BANNED -> counted && rule.banMillis() > 0;
                case UNAVAILABLE -> counted && rule.onStoreFailure() == OnStoreFailure.CLOSED;
                case UNCHECKED -> counted && rule.onStoreFailure() == OnStoreFailure.OPEN;
                // Code and annotations work a cost out for each call.
                case COST_TOO_HIGH -> counted && (!rule.hasPath() || rule.cost() > limits.capacity());
                default -> counted;
            };
        }

        private static boolean isLive(Rule rule) {
            return Stream.concat(rule.spec().fields().values().stream(), rule.spec().plans().values().stream())
                    .anyMatch(setting -> setting.layer() == Setting.Layer.LIVE);
        }
    }
}
