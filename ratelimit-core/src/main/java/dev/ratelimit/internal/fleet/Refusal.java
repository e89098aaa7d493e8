package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.caller.Call.KnownKeys;
import dev.ratelimit.internal.caller.CallSource.Credentials;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.text.Periods;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Refusals of one client that have one cause. The wait, the cost and the sender are those of the last. */
public record Refusal(
        Cause cause, long firstMillis, long lastMillis, long count, long retrySeconds, long cost, Sender sender) {

    /**
     * None of it is a caller's text. What does not apply is empty.
     *
     * @param key what the call was counted by; null if an earlier release recorded it
     */
    public record Cause(
            String instance,
            String rule,
            String plan,
            String limit,
            String outcome,
            String method,
            String route,
            @Nullable Digest key) {}

    /**
     * What only the call could tell. Ids are handles, and what is not known is empty.
     *
     * @param label the masked key
     * @param plans those that it offered, separated by commas
     */
    public record Sender(
            String label,
            String address,
            String id,
            boolean vouched,
            String plans,
            String account,
            String accountLabel) {

        static Sender of(Key counted, KnownKeys caller) {
            Credentials offered = caller.offered();
            return new Sender(
                    counted.toString(),
                    Objects.toString(caller.address(), ""),
                    offered.id() == null ? "" : offered.id().digest().handle(),
                    offered.vouched(),
                    String.join(",", offered.plans()),
                    offered.account() == null ? "" : offered.account().digest().handle(),
                    Objects.toString(offered.account(), ""));
        }
    }

    /** A client's latest refusals, with one more. The latest comes last. */
    static List<Refusal> add(
            List<Refusal> earlier, Cause cause, long nowMillis, RuleDecision decision, KnownKeys caller) {
        List<Refusal> refusals = new ArrayList<>(earlier.size() + 1);
        Refusal alike = null;
        for (Refusal refusal : earlier) {
            if (refusal.cause.equals(cause)) {
                alike = refusal;
            } else {
                refusals.add(refusal);
            }
        }
        if (refusals.size() == FleetStore.MOST_REFUSALS) {
            refusals.remove(0);
        }
        long retryMillis = decision.retryAfter().toMillis();
        refusals.add(new Refusal(
                cause,
                alike == null ? nowMillis : alike.firstMillis,
                nowMillis,
                alike == null ? 1 : alike.count + 1,
                retryMillis < Reading.FOREVER_MILLIS ? Periods.seconds(retryMillis) : 0,
                decision.rule().isEmpty() ? 0 : decision.charge().cost(),
                // Labels and handles take too long to make for every refusal of a flood.
                alike != null && alike.lastMillis / 1000 == nowMillis / 1000
                        ? alike.sender
                        : Sender.of(decision.key(), caller)));
        return refusals;
    }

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
                        fields.get(9),
                        Digest.ofHandle(fields.get(10))),
                Long.parseLong(fields.get(1)),
                Long.parseLong(fields.get(0)),
                Long.parseLong(fields.get(2)),
                Long.parseLong("0" + fields.get(11)),
                Long.parseLong("0" + fields.get(12)),
                new Sender(
                        fields.get(13),
                        fields.get(14),
                        fields.get(15),
                        !fields.get(16).isEmpty(),
                        fields.get(17),
                        fields.get(18),
                        fields.get(19)));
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
                cause.route,
                Objects.requireNonNull(cause.key).handle(),
                retrySeconds,
                cost,
                sender.label,
                sender.address,
                sender.id,
                sender.vouched ? "v" : "",
                sender.plans,
                sender.account,
                sender.accountLabel);
    }
}
