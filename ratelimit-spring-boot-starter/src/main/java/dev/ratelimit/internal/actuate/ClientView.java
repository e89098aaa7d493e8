package dev.ratelimit.internal.actuate;

import static dev.ratelimit.internal.actuate.FleetViews.orNull;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.ratelimit.internal.fleet.Refusal;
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
 * @param planSource null if the plan is certain
 * @param bannedUntil null without an operator's ban
 * @param bannedBlock the CIDR block, where its ban is the one that ends last
 * @param blocked true for an address on the block list, and otherwise null
 * @param account the standing of the account that they are in
 * @param details null where the store was not asked
 */
record ClientView(
        String client,
        String handle,
        String plan,
        @Nullable String planSource,
        @Nullable Map<String, Temporary> temporary,
        @Nullable String bannedUntil,
        @Nullable String bannedBlock,
        @Nullable Boolean blocked,
        @Nullable ClientView account,
        @JsonUnwrapped @Nullable Details details)
        implements View {

    /**
     * What the store knows of them.
     *
     * @param known false if they are on no list, have nothing spent under this very key, and have not been refused
     * @param similar for one who is not known, the listed keys that may have been meant
     * @param ruledOut the rules whose condition they do not meet
     * @param otherBans the standing of the addresses and keys that they have called with, where those are barred
     */
    record Details(
            boolean known,
            List<FleetViews.Named> similar,
            Map<String, Left> rules,
            List<String> ruledOut,
            List<ClientView> otherBans,
            FleetViews.Coverage fleet,
            @Nullable List<RefusalView> recentRefusals)
            implements View {}

    /**
     * What the caller has left under one rule. An unlimited rule has only its limit, and a limit of 0 has no times.
     * @param paused true while the application has paused the rule for this key, and otherwise null
     * @param tooCostly true if the request costs more than the limit holds, and otherwise null
     * @param each the same for each limit, where the rule has several
     */
    record Left(
            String limit,
            @Nullable Long remaining,
            @Nullable Boolean banned,
            @Nullable Boolean paused,
            @Nullable Boolean tooCostly,
            @Nullable Long retryAfterSeconds,
            @Nullable Long resetAfterSeconds,
            @Nullable List<Left> each)
            implements View {

        /** There is a reading for each limit, in their order. Beside them, an operator's ban or a pause can hold the key up. */
        static Left of(Limits limits, List<Reading> readings, boolean tooCostly, long banMillis, long pauseMillis) {
            Boolean paused = pauseMillis > 0 ? true : null;
            if (readings.isEmpty()) {
                return new Left(
                        limits.toString(),
                        limits.zero() ? Long.valueOf(0) : null,
                        null,
                        paused,
                        null,
                        pauseMillis > 0 && !limits.zero() ? Long.valueOf(Periods.seconds(pauseMillis)) : null,
                        null,
                        null);
            }
            return new Left(
                    limits.toString(),
                    readings.stream().mapToLong(Reading::remaining).min().orElseThrow(),
                    banMillis > 0 || readings.stream().anyMatch(reading -> reading.status() == Reading.Status.BANNED),
                    paused,
                    tooCostly ? true : null,
                    Math.max(
                            Periods.seconds(Math.max(banMillis, pauseMillis)),
                            longest(readings.stream()
                                    .filter(reading -> !reading.fits())
                                    .mapToLong(Reading::waitMillis))),
                    longest(readings.stream().mapToLong(Reading::resetMillis)),
                    readings.size() == 1
                            ? null
                            : IntStream.range(0, readings.size())
                                    .mapToObj(at -> of(
                                            new Limits(List.of(limits.each().get(at)), false),
                                            List.of(readings.get(at)),
                                            false,
                                            0,
                                            0))
                                    .toList());
        }

        /** In whole seconds and rounded up, as in {@code Retry-After}. */
        private static long longest(LongStream millis) {
            return Periods.seconds(millis.max().orElse(0));
        }
    }

    /** The last of each rule and key has, as {@code now}, what the same request would get at this moment. */
    record RefusalView(
            String when,
            String since,
            @Nullable String rule,
            @Nullable String plan,
            @Nullable String limit,
            String outcome,
            FleetViews.@Nullable Named countedAs,
            @Nullable Long cost,
            @Nullable Long retryAfterSeconds,
            @Nullable Left now,
            @Nullable String method,
            @Nullable String route,
            String instance,
            long count)
            implements View {

        static RefusalView of(Refusal refusal, @Nullable Left now) {
            Refusal.Cause cause = refusal.cause();
            return new RefusalView(
                    Api.time(refusal.lastMillis()),
                    Api.time(refusal.firstMillis()),
                    orNull(cause.rule()),
                    orNull(cause.plan()),
                    orNull(cause.limit()),
                    cause.outcome(),
                    cause.key() == null
                            ? null
                            : new FleetViews.Named(
                                    refusal.sender().label(), cause.key().handle()),
                    refusal.cost() > 1 ? refusal.cost() : null,
                    refusal.retrySeconds() > 0 ? refusal.retrySeconds() : null,
                    now,
                    orNull(cause.method()),
                    orNull(cause.route()),
                    cause.instance(),
                    refusal.count());
        }
    }
}
