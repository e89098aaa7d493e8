package dev.ratelimit.internal.model;

import java.math.BigDecimal;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One limit of one rule, as a store needs it. Compared by identity: every rule set makes its own, so whatever is
 * cached under a spec lapses when the rule changes.
 */
public final class BucketSpec {
    // No rule's id has an underscore.
    private static final String PLAN = "_plan";

    private final String rule;
    private final String name;
    private final String banName;
    private final Algorithm algorithm;
    private final Limit limit;
    private final long maxWaitMillis;
    private final long banMillis;
    private final OnStoreFailure onStoreFailure;
    private final Month month;
    private final long margin;
    private final @Nullable BucketSpec strikes;
    private final boolean allowance;
    private volatile @Nullable BucketSpec lastingTwin;

    /** What only a limit by the month has. */
    private record Month(Months calendar, Formers formers, boolean lasting, boolean tally) {}

    /** The buckets whose counts a month takes over, since its calls may have been counted there earlier in the month. */
    public record Formers(int count, Supplier<Stream<String>> names) {
        static final Formers NONE = new Formers(0, Stream::empty);
    }

    /**
     * @param rule the rule's id
     * @param plan the plan's id where each plan has a bucket of its own, and otherwise null
     */
    public BucketSpec(
            String rule,
            @Nullable String plan,
            Algorithm algorithm,
            Limit limit,
            long maxWaitMillis,
            long banMillis,
            OnStoreFailure onStoreFailure) {
        this.algorithm = switch (limit.kind()) {
            case RATE -> algorithm;
            case MONTH -> Algorithm.MONTH;
            case CONCURRENT -> Algorithm.PERMITS;
        };
        boolean rate = limit.kind() == Limit.Kind.RATE;
        // Neither the count nor the burst is in the name, so what was spent stays spent when they change.
        String ofPlan = plan == null ? "" : "." + plan;
        String counted = limit.kind() == Limit.Kind.MONTH ? "month" : this.algorithm.code();
        this.name = rule + ofPlan + ":" + counted + (rate ? ":" + limit.periodMillis() : "");
        this.rule = rule;
        this.banName = rule + ":ban";
        this.limit = limit;
        this.maxWaitMillis = rate ? maxWaitMillis : 0;
        this.banMillis = banMillis;
        this.onStoreFailure = onStoreFailure;
        this.month = new Month(
                Months.UTC,
                limit.kind() == Limit.Kind.MONTH
                        ? new Formers(1, () -> Stream.of(rule + ofPlan + ":mo"))
                        : Formers.NONE,
                false,
                false);
        this.allowance = false;
        this.margin = 0;
        this.strikes = null;
    }

    private BucketSpec(
            BucketSpec like,
            String name,
            Limit limit,
            long banMillis,
            Month month,
            long margin,
            @Nullable BucketSpec strikes) {
        this.name = name;
        this.rule = like.rule;
        this.banName = like.banName;
        this.algorithm = like.algorithm;
        this.limit = limit;
        this.maxWaitMillis = like.maxWaitMillis;
        this.banMillis = banMillis;
        this.onStoreFailure = like.onStoreFailure;
        this.month = month;
        this.allowance = name.startsWith(PLAN);
        this.margin = margin;
        this.strikes = strikes;
    }

    /** A plain bucket with no waiting and no ban. */
    public static BucketSpec of(String rule, Algorithm algorithm, Limit limit) {
        return new BucketSpec(rule, null, algorithm, limit, 0, 0, OnStoreFailure.LOCAL);
    }

    /** Tells this bucket from its owner's others. */
    public String name() {
        return name;
    }

    /** Where the owner's ban is kept; all of a rule's buckets share it. */
    public String banName() {
        return banName;
    }

    public Algorithm algorithm() {
        return algorithm;
    }

    public Limit limit() {
        return limit;
    }

    public long maxWaitMillis() {
        return maxWaitMillis;
    }

    public long banMillis() {
        return banMillis;
    }

    public OnStoreFailure onStoreFailure() {
        return onStoreFailure;
    }

    /**
     * A twin that starts this bucket's ban, under a rule that counts only failures or successes. This bucket also holds
     * calls in progress, which may yet be refunded and must earn no ban; the twin holds only those that counted. Null
     * under any other rule.
     */
    public @Nullable BucketSpec strikes() {
        return strikes;
    }

    /** The same bucket, with its ban moved to a bucket of {@link #strikes}. Permits are never kept, so they earn none. */
    public BucketSpec withStrikes() {
        BucketSpec counted = holdsPermits()
                ? null
                : new BucketSpec(
                        this, name + ":strikes", limit, banMillis, monthOf(former -> former + ":strikes"), 0, null);
        return new BucketSpec(this, name, limit, 0, month, 0, counted);
    }

    /** Matters only to a limit by the month. */
    public Months months() {
        return month.calendar;
    }

    public BucketSpec withMonths(Months other) {
        return with(new Month(other, month.formers, month.lasting, month.tally));
    }

    /** The same limit as a plan's allowance: one bucket for all the rules that draw on it, which are those given. */
    public BucketSpec asAllowanceOf(List<String> rules) {
        String suffix = name.substring(rule.length());
        Formers formers = algorithm != Algorithm.MONTH
                ? Formers.NONE
                : new Formers(
                        2 * rules.size(),
                        () -> rules.stream().flatMap(each -> Stream.of(each + suffix, inFirstFormat(each + suffix))));
        return new BucketSpec(
                this,
                PLAN + suffix,
                limit,
                banMillis,
                new Month(month.calendar, formers, month.lasting, month.tally),
                margin,
                strikes);
    }

    /** The same bucket, for a month that stands in for the plan's allowance, and so goes on from its count. */
    public BucketSpec afterAllowance() {
        Formers formers = new Formers(2, () -> Stream.of(inFirstFormat(name), PLAN + name.substring(rule.length())));
        return algorithm != Algorithm.MONTH
                ? this
                : with(new Month(month.calendar, formers, month.lasting, month.tally));
    }

    /** The id of the rule that it belongs to, or that draws on it. */
    public String rule() {
        return rule;
    }

    /** Whether other rules may have this bucket too. */
    public boolean isAllowance() {
        return allowance;
    }

    public Formers formers() {
        return month.formers;
    }

    /** Where the rule's permits were before they were counted in the allowance. */
    public String nameUnderRule() {
        return allowance ? rule + name.substring(PLAN.length()) : name;
    }

    /** The same bucket, but a month is kept so that no eviction takes it. For owners that a flood cannot invent. */
    public BucketSpec lasting() {
        BucketSpec twin = algorithm == Algorithm.MONTH && !month.lasting ? lastingTwin : this;
        if (twin == null) {
            twin = with(new Month(month.calendar, month.formers, true, month.tally));
            lastingTwin = twin;
        }
        return twin;
    }

    public boolean isLasting() {
        return month.lasting;
    }

    /**
     * A month for a caller whose plan is unknown. It adds to a month that is open, and neither opens nor refuses.
     *
     * @param underRule whether to count under the rule, from where an allowance takes the count over
     */
    public BucketSpec asTally(boolean underRule) {
        String bucket = underRule ? nameUnderRule() : name;
        // Which of several rules' counts belong to an allowance depends on the caller's own limits.
        Formers formers =
                bucket.startsWith(PLAN) ? Formers.NONE : new Formers(1, () -> Stream.of(inFirstFormat(bucket)));
        return new BucketSpec(
                this,
                bucket,
                Limit.perMonth(limit.largestDebt()),
                0,
                new Month(month.calendar, formers, false, true),
                0,
                null);
    }

    /** Where the rule kept this month in the format {@code mo1}. */
    public String nameInFirstFormat() {
        return inFirstFormat(nameUnderRule());
    }

    public boolean isTally() {
        return month.tally;
    }

    public BucketSpec withoutBan() {
        return banMillis == 0 && strikes == null ? this : new BucketSpec(this, name, limit, 0, month, margin, null);
    }

    /**
     * Half of the tolerance, in tokens; zero for an exact bucket. The fleet holds at most this many that the store has
     * not been told of. The other half is the {@link #slack}.
     */
    public long margin() {
        return margin;
    }

    /**
     * How far past its capacity Redis fills this bucket before it refuses. A charge that arrives late has missed refill,
     * or falls into the next window, and that must not get a caller refused. A month has no refill to miss.
     */
    public long slack() {
        return algorithm == Algorithm.MONTH ? 0 : margin;
    }

    /** The tolerance is the share of the capacity by which the fleet may exceed it. */
    public BucketSpec withTolerance(BigDecimal tolerance) {
        long tokens = tolerance.multiply(BigDecimal.valueOf(limit.capacity())).longValue();
        return new BucketSpec(this, name, limit, banMillis, month, tokens / 2, strikes);
    }

    public boolean isMonth() {
        return algorithm == Algorithm.MONTH;
    }

    public boolean holdsPermits() {
        return algorithm == Algorithm.PERMITS;
    }

    /** Whether it starts afresh at fixed times. */
    public boolean hasPeriods() {
        return algorithm == Algorithm.MONTH || algorithm == Algorithm.FIXED_WINDOW;
    }

    /** A bucket with one token for each of this one's periods, to do something once in each. It fails closed. */
    public BucketSpec oncePerPeriod(String purpose) {
        Limit one = new Limit(1, limit.periodMillis(), 1, limit.kind());
        return new BucketSpec(name + ":" + purpose, null, algorithm, one, 0, 0, OnStoreFailure.CLOSED)
                .with(monthOf(former -> former + ":" + purpose + former.substring(former.lastIndexOf(':'))));
    }

    /** The same bucket with a part of its limit. */
    public BucketSpec scaled(BigDecimal share) {
        return share.compareTo(BigDecimal.ONE) == 0
                ? this
                : new BucketSpec(this, name, limit.scaled(share), banMillis, month, 0, strikes);
    }

    @Override
    public String toString() {
        return name + " " + limit;
    }

    private BucketSpec with(Month other) {
        return new BucketSpec(this, name, limit, banMillis, other, margin, strikes);
    }

    /** For a bucket that is kept beside this one, and so was kept beside its formers. */
    private Month monthOf(UnaryOperator<String> beside) {
        Formers own = month.formers;
        return new Month(
                month.calendar, new Formers(own.count, () -> own.names.get().map(beside)), month.lasting, false);
    }

    /** The name of a month in the format {@code mo1}. */
    private static String inFirstFormat(String month) {
        return month.substring(0, month.lastIndexOf(':')) + ":mo";
    }

    /** What a rule does while the store is away. */
    public enum OnStoreFailure {
        LOCAL,
        OPEN,
        CLOSED
    }
}
