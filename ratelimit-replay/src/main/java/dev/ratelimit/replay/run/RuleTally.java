package dev.ratelimit.replay.run;

import dev.ratelimit.Decision;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.text.Names;
import java.time.Instant;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Counts what one rule meets and decides. Times never go back. */
final class RuleTally {

    private static final long MINUTE = 60_000;

    private final Rule rule;
    private final CallerCounts callers;
    private final Timeline timeline;
    private final long mostListed;
    // The most refused first. Counts only grow, so nobody outside the list has more than its last.
    private final NavigableSet<Refused> most =
            new TreeSet<>(Comparator.comparingLong(Refused::times).reversed().thenComparingLong(Refused::order));
    private final Map<Long, Refused> mostByCaller = new HashMap<>();
    private final LongSummaryStatistics delays = new LongSummaryStatistics();
    private final LongSummaryStatistics refusalTimes = new LongSummaryStatistics();
    private long matched;
    private Minute latest = new Minute(0, 0);
    private Minute worst = latest;

    private record Refused(RuleCharge charge, long times, long order, long lastMillis) {}

    private record Minute(long start, long refusals) {}

    RuleTally(Rule rule, CallerCounts callers, Timeline timeline, long mostListed) {
        this.mostListed = mostListed;
        this.rule = rule;
        this.callers = callers;
        this.timeline = timeline;
    }

    void met(RuleCharge charge, long millis) {
        matched++;
        callers.addRequest(caller(charge));
        timeline.addRequest(millis);
    }

    void decided(RuleDecision decision, long millis) {
        if (!decision.allowed() || decision.outcome() == Decision.Outcome.WOULD_REFUSE) {
            refused(decision.charge(), millis);
        } else if (rule.maxWaitMillis() > 0 && decision.delayMillis() > 0) {
            delays.accept(decision.delayMillis());
        }
    }

    long matched() {
        return matched;
    }

    boolean overflowed() {
        return callers.overflowed();
    }

    RuleResult result(Function<Key, String> label) {
        long[] refusedCallers = callers.refusedCallers();
        return new RuleResult(
                rule.name(),
                matched,
                refusalTimes.getCount(),
                callers.size(),
                refusedCallers.length,
                limit(),
                // Months and permits are counted in their own way.
                rule.buckets().stream().anyMatch(bucket -> bucket.algorithm() == rule.algorithm())
                        ? Names.of(rule.algorithm())
                        : "",
                rule.hasPath() && rule.enabled(),
                rule.shadow(),
                new RuleResult.Delays(delays.getCount(), Math.round(delays.getAverage()), Math.max(0, delays.getMax())),
                refusalTimes.getCount() == 0
                        ? null
                        : new RuleResult.When(
                                Instant.ofEpochMilli(refusalTimes.getMin()),
                                Instant.ofEpochMilli(refusalTimes.getMax()),
                                Instant.ofEpochMilli(worst.start()),
                                worst.refusals()),
                most.stream().map(each -> listed(each, label)).toList(),
                timeline,
                refusedCallers);
    }

    private void refused(RuleCharge charge, long millis) {
        refusalTimes.accept(millis);
        timeline.addRefusal(millis);
        long minute = millis / MINUTE * MINUTE;
        latest = new Minute(minute, minute == latest.start() ? latest.refusals() + 1 : 1);
        worst = latest.refusals() > worst.refusals() ? latest : worst;
        long times = callers.addRefusal(caller(charge));
        if (times > (most.size() < mostListed ? 0 : most.last().times())) {
            Refused refused = new Refused(charge, times, refusalTimes.getCount(), millis);
            Refused earlier = mostByCaller.put(caller(charge), refused);
            if (earlier != null) {
                most.remove(earlier);
            } else if (most.size() == mostListed) {
                mostByCaller.remove(caller(most.last().charge()));
                most.pollLast();
            }
            most.add(refused);
        }
    }

    private RuleResult.Caller listed(Refused refused, Function<Key, String> label) {
        RuleCharge charge = refused.charge();
        return new RuleResult.Caller(
                label.apply(charge.key()),
                charge.key().digest().handle(),
                rule.dependsOnPlan() && charge.plan() != null ? charge.plan().name() : "",
                callers.requests(caller(charge)),
                refused.times(),
                Instant.ofEpochMilli(refused.lastMillis()));
    }

    private String limit() {
        if (!rule.dependsOnPlan()) {
            return rule.limits(null).stated().toString();
        }
        return new TreeMap<>(rule.byPlan())
                .entrySet().stream()
                        .map(plan -> plan.getKey() + ": " + plan.getValue().stated())
                        .collect(Collectors.joining("; "));
    }

    private static long caller(RuleCharge charge) {
        return charge.key().digest().high();
    }
}
