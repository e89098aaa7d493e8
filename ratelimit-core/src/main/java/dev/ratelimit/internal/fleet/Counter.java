package dev.ratelimit.internal.fleet;

import dev.ratelimit.Decision.Outcome;
import java.util.List;

/**
 * Counts either one rule's results, or the requests in one step of the chart.
 *
 * @param rule empty for requests
 * @param step the time in steps since the epoch; zero for a rule
 */
record Counter(String rule, long step, Result result) implements Row {

    static final long STEP_MILLIS = 10_000;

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

    static Counter parse(String name) {
        List<String> fields = Row.split(name);
        return new Counter(fields.get(0), Long.parseLong(fields.get(1)), Result.valueOf(fields.get(2)));
    }

    @Override
    public String name() {
        return Row.join(rule, step, result);
    }
}
