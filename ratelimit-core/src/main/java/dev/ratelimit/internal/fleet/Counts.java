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

    static final long STEP_MILLIS = 10_000;
    public static final Duration STEP = Duration.ofMillis(STEP_MILLIS);
    private static final int STEPS = (int) Duration.ofHours(1).dividedBy(STEP) + 1;

    /** The names are stored. */
    enum Result {
        ALLOWED,
        REFUSED,
        WOULD_REFUSE;

        static Result of(Outcome outcome) {
            return switch (outcome) {
                case ALLOWED, UNCHECKED -> ALLOWED;
                case WOULD_REFUSE -> WOULD_REFUSE;
                default -> REFUSED;
            };
        }
    }

    public record Sum(long allowed, long refused, long wouldRefuse) {

        public static final Sum NONE = new Sum(0, 0, 0);

        public Sum plus(Outcome outcome, long count) {
            return plus(Result.of(outcome), count);
        }

        private Sum plus(Result result, long count) {
            return switch (result) {
                case ALLOWED -> new Sum(allowed + count, refused, wouldRefuse);
                case REFUSED -> new Sum(allowed, refused + count, wouldRefuse);
                case WOULD_REFUSE -> new Sum(allowed, refused, wouldRefuse + count);
            };
        }
    }

    /** The stored name of a rule's count, or with no rule, of the requests in one step since the epoch. */
    static String name(String rule, long step, Result result) {
        return Row.join(rule, rule.isEmpty() ? step : 0, result);
    }

    static Counts of(Map<String, Long> byName, long nowMillis) {
        long first = nowMillis / STEP_MILLIS - STEPS + 1;
        Map<String, Sum> byRule = new HashMap<>();
        List<Sum> steps = new ArrayList<>(Collections.nCopies(STEPS, Sum.NONE));
        byName.forEach((name, count) -> {
            List<String> fields = Row.split(name);
            String rule = fields.get(0);
            long number = Long.parseLong(fields.get(1));
            Result result = Result.valueOf(fields.get(2));
            if (!rule.isEmpty()) {
                byRule.put(rule, byRule.getOrDefault(rule, Sum.NONE).plus(result, count));
            } else if (number >= first) {
                // Another instance's clock may be ahead.
                int step = (int) Math.min(number - first, STEPS - 1);
                steps.set(step, steps.get(step).plus(result, count));
            }
        });
        return new Counts(byRule, first * STEP_MILLIS, steps);
    }
}
