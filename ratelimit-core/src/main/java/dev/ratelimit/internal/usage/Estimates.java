package dev.ratelimit.internal.usage;

import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets;
import java.time.Clock;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;

/**
 * Tokens that code has taken and may yet settle. They are in a bucket beside the quota for that long, so that no instance
 * takes them for used. Nothing says that a call will be settled, so the wait follows how long the rule's calls have taken.
 */
final class Estimates {
    private static final long SHORTEST_WAIT_MILLIS = 5000;
    private static final long LONGEST_WAIT_MILLIS = TimeUnit.MINUTES.toMillis(30);
    private static final int MOST_OPEN = 100_000;

    private final Buckets buckets;
    private final Clock clock;
    private final LongFunction<Executor> later;
    private final Map<RuleCharge, Open> open = Collections.synchronizedMap(new IdentityHashMap<>());
    private final Map<String, Long> longestByRule = new ConcurrentHashMap<>();

    private record Open(List<Quota> quotas, long sinceMillis) {}

    Estimates(Buckets buckets, Clock clock, LongFunction<Executor> later) {
        this.buckets = buckets;
        this.clock = clock;
        this.later = later;
    }

    /** Call it before the tokens are taken. Runs {@code ifUnsettled} when they count as used after all. */
    void open(RuleCharge charge, List<Quota> quotas, Runnable ifUnsettled) {
        if (open.size() >= MOST_OPEN) {
            return;
        }
        open.put(charge, new Open(quotas, clock.millis()));
        adjust(quotas, charge.cost(), 0);
        long wait = Math.max(
                SHORTEST_WAIT_MILLIS,
                2 * longestByRule.getOrDefault(charge.rule().id(), 0L));
        later.apply(Math.min(wait, LONGEST_WAIT_MILLIS)).execute(() -> {
            if (close(charge)) {
                ifUnsettled.run();
            }
        });
    }

    /** False if its tokens have counted as used meanwhile. */
    boolean settle(RuleDecision decision) {
        longestByRule.merge(decision.charge().rule().id(), decision.ageMillis(clock), Math::max);
        return close(decision.charge());
    }

    /** Says whether it was open. */
    boolean close(RuleCharge charge) {
        Open estimate = open.remove(charge);
        if (estimate != null) {
            adjust(estimate.quotas, -charge.cost(), Math.max(0, clock.millis() - estimate.sinceMillis));
        }
        return estimate != null;
    }

    void forget() {
        open.clear();
        longestByRule.clear();
    }

    private void adjust(List<Quota> quotas, long tokens, long ageMillis) {
        buckets.adjust(
                quotas.stream().map(quota -> quota.unsettled(tokens, ageMillis)).toList());
    }
}
