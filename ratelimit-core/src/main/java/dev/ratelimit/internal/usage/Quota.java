package dev.ratelimit.internal.usage;

import dev.ratelimit.Client;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.Rule.Allowance;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.support.Waiter;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One key's month or fixed window under a rule with {@code notify-at}. */
record Quota(RuleCharge charge, BucketSpec spec) {
    private static final Limit UNSETTLED =
            new Limit(Limit.LARGEST_COUNT, TimeUnit.HOURS.toMillis(2), Limit.LARGEST_COUNT);

    /** The limit is part of it, so that after an upgrade the new limit's thresholds are announced too. */
    record Id(Digest owner, String bucket, long limit) {}

    /** Null if the bucket has no thresholds. */
    static @Nullable Quota of(RuleCharge charge, BucketSpec spec) {
        Quota quota = spec.hasPeriods() ? new Quota(charge, charge.lasting() ? spec.lasting() : spec) : null;
        return quota == null || quota.shares().isEmpty() ? null : quota;
    }

    static List<Quota> allOf(RuleCharge charge) {
        return !mayExist(charge)
                ? List.of()
                : charge.limits().buckets().stream()
                        .map(spec -> of(charge, spec))
                        .filter(Objects::nonNull)
                        .toList();
    }

    Id id() {
        return new Id(charge.key().digest(), spec.name(), spec.limit().count());
    }

    /** A plan in doubt may be another, with other thresholds. */
    static boolean mayExist(RuleCharge charge) {
        Rule rule = charge.rule();
        return !(rule.notifyAt().isEmpty()
                        && (rule.allowance() == null
                                || rule.allowance().notifyAt().isEmpty()))
                && !rule.shadow()
                && (charge.doubt() == null || charge.doubt() instanceof Doubt.Expired);
    }

    /** Waits for the lookup, if the plan is that of an answer which had expired. */
    boolean isStillTheirs() {
        RuleCharge renewed = Waiter.join(charge.renewed());
        return renewed.key().equals(charge.key())
                && renewed.limits().stated().each().contains(spec.limit());
    }

    /** Lowest first. */
    List<BigDecimal> shares() {
        Allowance allowance = charge.rule().allowance();
        return allowance != null && spec.isAllowance()
                ? allowance.notifyAt()
                : charge.rule().notifyAt();
    }

    /** A charge on the bucket of {@link Estimates}. For a month it fades, in case an instance dies before it settles. */
    Charge unsettled(long tokens, long ageMillis) {
        boolean month = spec.isMonth();
        Limit limit = month ? UNSETTLED : spec.limit();
        BucketSpec beside =
                BucketSpec.of(spec.name() + ":unsettled", month ? Algorithm.SLIDING_COUNTER : spec.algorithm(), limit);
        return new Charge(charge.key().digest(), beside, tokens, 0, ageMillis);
    }

    /** The tokens of the highest threshold at or below this many; zero if there is none. */
    long thresholdAt(long used) {
        long highest = 0;
        for (BigDecimal share : shares()) {
            long tokens = spec.limit().scaled(share).count();
            if (tokens > used) {
                break;
            }
            highest = tokens;
        }
        return highest;
    }

    List<BigDecimal> sharesReached(long used) {
        return shares().stream()
                .filter(share -> spec.limit().scaled(share).count() <= used)
                .toList();
    }

    Charge look() {
        return new Charge(charge.key().digest(), spec, 0);
    }

    /** The only token of a bucket that lasts as long as the period. Whichever instance gets it publishes the event. */
    Charge claim(BigDecimal share, Gauge gauge) {
        String name = "at" + share.stripTrailingZeros().toPlainString() + "of"
                + spec.limit().count();
        BucketSpec once = spec.oncePerPeriod(name).withMonths(spec.months().endingAt(gauge.resetAtMillis()));
        return new Charge(charge.key().digest(), once, 1);
    }

    QuotaThresholdEvent event(BigDecimal share, Gauge gauge) {
        return new QuotaThresholdEvent(
                client(),
                charge.rule().name(),
                spec.limit().toString(),
                share.doubleValue(),
                gauge.used(),
                Instant.ofEpochMilli(gauge.resetAtMillis()));
    }

    /** An address that only stands in for a missing id must not be taken for somebody's id. */
    private Optional<Client> client() {
        List<KeyValue> values = charge.key().values();
        List<KeyPart> parts = charge.rule().key();
        for (int i = 0; i < values.size(); i++) {
            boolean named = switch (values.get(i).kind()) {
                case ID, ACCOUNT -> true;
                case ADDRESS ->
                    parts.get(i).isAddress() || (parts.get(i).namesClient(KeyPart.CLIENT) && charge.client() != null);
                case USER, SHARED -> false;
            };
            if (!named) {
                return Optional.empty();
            }
        }
        return Optional.of(Client.of(
                values.stream().map(KeyValue::text).collect(Collectors.joining(" + ")),
                charge.plan() == null ? null : charge.plan().name()));
    }
}
