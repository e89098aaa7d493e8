package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.text.Periods;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * One caller as an operator reads it.
 *
 * @param client the masked key
 * @param bannedUntil null without an operator's ban
 * @param bannedBlock the CIDR block, where its ban is the one that ends last
 * @param account the standing of the account that the lookup has them in
 * @param rules null where the store was not asked
 * @param appliesTo only in the reply to a write
 */
record ClientView(
        String client,
        String handle,
        String plan,
        @Nullable Map<String, Temporary> temporary,
        @Nullable String bannedUntil,
        @Nullable String bannedBlock,
        @Nullable ClientView account,
        @Nullable Map<String, Left> rules,
        FleetViews.@Nullable Coverage fleet,
        @Nullable List<FleetViews.RefusalView> recentRefusals,
        @Nullable String appliesTo)
        implements View {

    /**
     * What the caller has left under one rule. An unlimited rule has only its limit, and a limit of 0 has no times.
     *
     * @param each the same for each limit, where the rule has several
     */
    record Left(
            String limit,
            @Nullable Long remaining,
            @Nullable Boolean banned,
            @Nullable Long retryAfterSeconds,
            @Nullable Long resetAfterSeconds,
            @Nullable List<Left> each)
            implements View {

        /** There is a reading for each limit, in their order. */
        static Left of(Limits limits, List<Reading> readings) {
            if (readings.isEmpty()) {
                return new Left(limits.toString(), limits.zero() ? Long.valueOf(0) : null, null, null, null, null);
            }
            return new Left(
                    limits.toString(),
                    readings.stream().mapToLong(Reading::remaining).min().orElseThrow(),
                    readings.stream().anyMatch(reading -> reading.status() == Reading.Status.BANNED),
                    longest(readings.stream().filter(reading -> !reading.fits()).mapToLong(Reading::waitMillis)),
                    longest(readings.stream().mapToLong(Reading::resetMillis)),
                    readings.size() == 1
                            ? null
                            : IntStream.range(0, readings.size())
                                    .mapToObj(at -> of(
                                            new Limits(List.of(limits.each().get(at)), false),
                                            List.of(readings.get(at))))
                                    .toList());
        }

        /** In whole seconds and rounded up, as in {@code Retry-After}. */
        private static long longest(LongStream millis) {
            return Periods.seconds(millis.max().orElse(0));
        }
    }

    ClientView withRules(Map<String, Left> left) {
        return new ClientView(
                client,
                handle,
                plan,
                temporary,
                bannedUntil,
                bannedBlock,
                account,
                left,
                fleet,
                recentRefusals,
                appliesTo);
    }

    ClientView with(FleetViews.Rows<FleetViews.RefusalView> refusals) {
        return new ClientView(
                client,
                handle,
                plan,
                temporary,
                bannedUntil,
                bannedBlock,
                account,
                rules,
                refusals.coverage(),
                refusals.rows(),
                appliesTo);
    }

    ClientView written(LiveEditor editor) {
        return new ClientView(
                client,
                handle,
                plan,
                temporary,
                bannedUntil,
                bannedBlock,
                account,
                rules,
                fleet,
                recentRefusals,
                Replies.appliesTo(editor));
    }
}
