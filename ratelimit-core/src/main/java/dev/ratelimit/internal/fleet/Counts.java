package dev.ratelimit.internal.fleet;

import dev.ratelimit.Decision.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * The last hour in numbers.
 *
 * @param byRule each rule's results
 * @param steps requests, oldest first; the last step is still running
 */
public record Counts(Map<String, Sum> byRule, long startMillis, List<Sum> steps) {

    public static final Duration STEP = Duration.ofMillis(Counter.STEP_MILLIS);
    private static final int STEPS = (int) Duration.ofHours(1).dividedBy(STEP) + 1;

    public record Sum(long allowed, long refused, long wouldRefuse) {

        public static final Sum NONE = new Sum(0, 0, 0);

        public Sum plus(Outcome outcome, long count) {
            return plus(Counter.Result.of(outcome), count);
        }

        private Sum plus(Counter.Result result, long count) {
            return switch (result) {
                case ALLOWED -> new Sum(allowed + count, refused, wouldRefuse);
                case REFUSED -> new Sum(allowed, refused + count, wouldRefuse);
                case WOULD_REFUSE -> new Sum(allowed, refused, wouldRefuse + count);
            };
        }
    }

    static Counts of(Map<Counter, Long> counts, long nowMillis) {
        long first = nowMillis / Counter.STEP_MILLIS - STEPS + 1;
        Map<String, Sum> byRule = new HashMap<>();
        List<Sum> steps = new ArrayList<>(Collections.nCopies(STEPS, Sum.NONE));
        counts.forEach((counter, count) -> {
            if (!counter.rule().isEmpty()) {
                byRule.put(
                        counter.rule(),
                        byRule.getOrDefault(counter.rule(), Sum.NONE).plus(counter.result(), count));
            } else if (counter.step() >= first) {
                // Another instance's clock may be ahead.
                int step = (int) Math.min(counter.step() - first, STEPS - 1);
                steps.set(step, steps.get(step).plus(counter.result(), count));
            }
        });
        return new Counts(byRule, first * Counter.STEP_MILLIS, steps);
    }
}
