package dev.ratelimit.internal.observe;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.RuleSet;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Predicate;

/** Counts this instance's decisions, and whom it refused most. */
public final class DecisionCounters implements Observer {

    private static final int TRACKED_CLIENTS = 1000;

    private final Map<Series, LongAdder> counts = new ConcurrentHashMap<>();
    private final List<Watcher> watchers = new ArrayList<>();
    private final Map<Series, List<Runnable>> whenDropped = new HashMap<>();
    private final LongAdder fallbacks = new LongAdder();
    private final long mostTracked;
    private final Cache<Offence, Offender> offenders;
    private Predicate<Series> isCurrent = series -> true;

    /** Is handed each counter once, and answers with what to do when that counter is dropped. */
    public interface Watcher {
        Runnable began(Series series, LongAdder count);
    }

    /** Its names come from configuration, never from callers, so there are few. */
    public record Series(String rule, String plan, Outcome outcome) {}

    /** Its label is the masked key. */
    public record Offender(Digest key, String label, String rule, boolean shadow, LongAdder refusals) {}

    private record Offence(Digest key, String rule, boolean shadow) {}

    public DecisionCounters(long mostTracked) {
        this.mostTracked = Math.min(mostTracked, TRACKED_CLIENTS);
        offenders = Caffeine.newBuilder()
                .expireAfterAccess(Duration.ofHours(1))
                .executor(Runnable::run)
                .build();
    }

    @Override
    public void decided(RuleDecision result) {
        Key key = result.key();
        Series series = new Series(result.rule(), result.plan(), result.outcome());
        LongAdder counter = counts.get(series);
        (counter != null ? counter : begin(series)).increment();
        if (result.degraded()) {
            fallbacks.increment();
        }
        boolean shadow = result.outcome() == Outcome.WOULD_REFUSE;
        if (shadow || (!result.allowed() && result.isCallersDoing())) {
            Offence offence = new Offence(key.digest(), result.rule(), shadow);
            Offender known = offenders.getIfPresent(offence);
            (known != null ? known : track(offence, key)).refusals().increment();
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
        offenders.asMap().keySet().removeIf(offence -> !ruleNames.contains(offence.rule()));
        ExpectedSeries.of(rules).forEach(this::begin);
    }

    public Map<Series, LongAdder> counts() {
        return Collections.unmodifiableMap(counts);
    }

    /** Decisions that a rule's {@code on-store-failure} made. */
    public long fallbacks() {
        return fallbacks.sum();
    }

    /** The most refused come first. */
    public List<Offender> offenders() {
        return offenders.asMap().values().stream()
                // Counts are read once, because they move while they are sorted.
                .map(offender -> Map.entry(offender, offender.refusals().sum()))
                .sorted(Map.Entry.<Offender, Long>comparingByValue().reversed())
                .map(Map.Entry::getKey)
                .toList();
    }

    /** Caffeine's own size bound would let a flood of keys, each refused once, push out the most refused. */
    private Offender track(Offence offence, Key key) {
        if (offenders.estimatedSize() >= mostTracked) {
            forgetLeastRefused();
        }
        return offenders.get(
                offence,
                first -> new Offender(first.key(), key.toString(), first.rule(), first.shadow(), new LongAdder()));
    }

    private synchronized void forgetLeastRefused() {
        if (offenders.estimatedSize() >= mostTracked) {
            offenders().stream()
                    .skip(mostTracked / 2)
                    .forEach(least -> offenders.invalidate(new Offence(least.key(), least.rule(), least.shadow())));
        }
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
        watchers.forEach(watcher -> show(watcher, series, counter));
        return counter;
    }

    private void show(Watcher watcher, Series series, LongAdder count) {
        whenDropped.computeIfAbsent(series, first -> new ArrayList<>()).add(watcher.began(series, count));
    }
}
