package dev.ratelimit.internal.fleet;

import java.util.List;

/** Refusals of one client that are alike in all but their time. */
public record Refusal(Cause cause, long firstMillis, long lastMillis, long count) {

    /** None of it is a caller's text. What does not apply is empty. */
    public record Cause(
            String instance, String rule, String plan, String limit, String outcome, String method, String route) {}

    static Refusal parse(String line) {
        List<String> fields = Row.split(line);
        return new Refusal(
                new Cause(
                        fields.get(3),
                        fields.get(4),
                        fields.get(5),
                        fields.get(6),
                        fields.get(7),
                        fields.get(8),
                        fields.get(9)),
                Long.parseLong(fields.get(1)),
                Long.parseLong(fields.get(0)),
                Long.parseLong(fields.get(2)));
    }

    /** The script relies on the place of the last time and of the instance. */
    String line() {
        return Row.join(
                lastMillis,
                firstMillis,
                count,
                cause.instance,
                cause.rule,
                cause.plan,
                cause.limit,
                cause.outcome,
                cause.method,
                cause.route);
    }
}
