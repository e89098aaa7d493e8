package dev.ratelimit.internal.engine;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Doubt;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import java.time.Clock;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One rule's decision. Its figures are those of its most restrictive limit. */
public final class RuleDecision implements Decision {

    private final Key key;
    private final @Nullable RuleCharge charge;
    private final Outcome outcome;
    private final long retryMillis;
    private final boolean degraded;
    private final List<Charge> charges;
    private final List<Reading> readings;
    private final int deciding;
    private volatile boolean refunded;
    private final @Nullable Hold hold;

    private RuleDecision(
            Key key,
            @Nullable RuleCharge charge,
            Outcome outcome,
            long retryMillis,
            boolean degraded,
            List<Charge> charges,
            List<Reading> readings,
            @Nullable Hold hold) {
        this.hold = hold;
        this.key = key;
        this.charge = charge;
        this.outcome = outcome;
        this.retryMillis = retryMillis;
        this.degraded = degraded;
        this.charges = charges;
        this.readings = readings;
        this.deciding = StrictestLimit.indexIn(charges, readings);
    }

    /** What the buckets said. There is a hold if the tokens were taken. */
    static RuleDecision of(RuleCharge charge, List<Charge> charges, List<Reading> readings, @Nullable Hold hold) {
        Reading deciding = readings.get(StrictestLimit.indexIn(charges, readings));
        Outcome outcome = switch (deciding.status()) {
            case FITS -> Outcome.ALLOWED;
            case EXHAUSTED -> Outcome.REFUSED;
            case BANNED -> Outcome.BANNED;
            case UNCHECKED -> Outcome.UNCHECKED;
            case UNAVAILABLE -> Outcome.UNAVAILABLE;
        };
        long retry = deciding.fits() ? 0 : deciding.waitMillis();
        if (!deciding.counted()) {
            RuleDecision unchecked = uncounted(charge, outcome, retry);
            return hold == null ? unchecked : unchecked.holding(hold);
        }
        Reading.Outage outage = deciding.outage();
        // During an outage, callers are told this instance's share of the limit.
        List<Charge> shown = outage == null
                ? charges
                : charges.stream()
                        .map(each -> each.on(each.spec().scaled(outage.share())))
                        .toList();
        return new RuleDecision(charge.key(), charge, outcome, retry, outage != null, shown, readings, hold);
    }

    /** The decision where no bucket could change it, and otherwise null. */
    static @Nullable RuleDecision withoutBuckets(RuleCharge charge) {
        PlanLimits limits = charge.limits();
        if (limits.stated().zero()) {
            return uncounted(charge, Outcome.NO_QUOTA, Reading.FOREVER_MILLIS);
        } else if (charge.cost() > limits.capacity()) {
            return uncounted(charge, Outcome.COST_TOO_HIGH, Reading.FOREVER_MILLIS);
        }
        return limits.buckets().isEmpty() ? unlimited(charge) : null;
    }

    static RuleDecision unlimited(RuleCharge charge) {
        return uncounted(charge, Outcome.ALLOWED, 0);
    }

    /** The decision whose figures stand for all of these; null if the application made it up itself. */
    public static @Nullable RuleDecision deciding(Decision decision) {
        if (decision instanceof CombinedDecision several) {
            return several.deciding();
        }
        return decision instanceof RuleDecision only ? only : null;
    }

    /** Whether a refusal counts against the caller, as an outage and a pause do not. */
    public boolean isCallersDoing() {
        return outcome != Outcome.UNAVAILABLE && outcome != Outcome.PAUSED;
    }

    private static RuleDecision uncounted(RuleCharge charge, Outcome outcome, long retryMillis) {
        boolean degraded = outcome == Outcome.UNCHECKED || outcome == Outcome.UNAVAILABLE;
        return new RuleDecision(charge.key(), charge, outcome, retryMillis, degraded, List.of(), List.of(), null);
    }

    /** A refusal that precedes all rules. */
    static RuleDecision barred(Key key, Outcome outcome, long retryMillis) {
        return new RuleDecision(key, null, outcome, retryMillis, false, List.of(), List.of(), null);
    }

    /** The same figures under another outcome. */
    RuleDecision as(Outcome other, long otherRetryMillis) {
        return new RuleDecision(key, charge, other, otherRetryMillis, degraded, charges, readings, null);
    }

    @Override
    public Outcome outcome() {
        return outcome;
    }

    @Override
    public String rule() {
        return charge == null ? "" : charge.rule().name();
    }

    @Override
    public String plan() {
        Plan plan = charge == null ? null : charge.plan();
        return plan == null ? "" : plan.name();
    }

    @Override
    public long limit() {
        if (!charges.isEmpty()) {
            return charges.get(deciding).spec().limit().capacity();
        }
        return charge != null && isHopeless() ? charge.limits().capacity() : Long.MAX_VALUE;
    }

    @Override
    public long remaining() {
        if (!readings.isEmpty()) {
            return readings.get(deciding).remaining();
        }
        return allowed() ? Long.MAX_VALUE : 0;
    }

    @Override
    public Duration retryAfter() {
        return Duration.ofMillis(retryMillis);
    }

    @Override
    public Duration resetAfter() {
        // A ban can outlast the refill.
        return Duration.ofMillis(
                readings.isEmpty()
                        ? 0
                        : Math.max(retryMillis, readings.get(deciding).resetMillis()));
    }

    @Override
    public boolean degraded() {
        return degraded;
    }

    @Override
    public List<Decision> results() {
        return List.of(this);
    }

    @Override
    public void settle(long actualCost) {
        if (actualCost < 0) {
            throw new IllegalArgumentException("A cost cannot be negative");
        }
        if (hold != null) {
            hold.settle(this, actualCost);
        }
    }

    @Override
    public Optional<Client> client() {
        return Optional.ofNullable(charge == null ? null : charge.client());
    }

    @Override
    public long cost() {
        return charge != null && hold != null && !refunded ? charge.cost() : 0;
    }

    @Override
    public void release() {
        if (hold != null) {
            hold.release();
        }
    }

    /** Whether the rule refuses with 503, because it is the server that is full. */
    public boolean shedsLoad() {
        return charge != null && charge.rule().status() == 503;
    }

    /** How long ago the tokens were taken. */
    public long ageMillis(Clock clock) {
        return hold == null ? 0 : Math.max(0, clock.millis() - hold.takenAtMillis());
    }

    /** When the bucket is full again, counted from the moment the tokens were taken. */
    public long fullAtMillis(Clock clock) {
        long millis = (hold == null ? clock.millis() : hold.takenAtMillis())
                + resetAfter().toMillis();
        BucketSpec spec = charges.get(deciding).spec();
        return spec.algorithm() == Algorithm.MONTH ? spec.months().exactEnd(millis) : millis;
    }

    /** One for each of the rule's limits; none where nothing was counted. */
    public List<Charge> charges() {
        return charges;
    }

    /** The one of {@link #charges} whose figures this decision gives. */
    public Optional<Charge> decidingCharge() {
        return charges.isEmpty() ? Optional.empty() : Optional.of(charges.get(deciding));
    }

    /** In the order of {@link #charges}. */
    public List<Reading> readings() {
        return readings;
    }

    @Override
    public String toString() {
        return "Decision[" + outcome + ", rule=" + rule() + ", remaining=" + remaining() + ", retryAfter="
                + retryAfter() + "]";
    }

    /** What the call was counted by. */
    public Key key() {
        return key;
    }

    /** Fails for a refusal that precedes all rules. */
    public RuleCharge charge() {
        return Objects.requireNonNull(charge);
    }

    /** The charges that give back all that was taken. */
    List<Charge> refund() {
        refunded = true;
        return hold == null ? List.of() : hold.refund();
    }

    /** Failures are what a rule with {@code count: failures} is there to count, so it keeps them. */
    List<Charge> refundMonths() {
        return hold == null || charge().rule().count() == Rule.Count.FAILURES ? List.of() : hold.refundMonths();
    }

    boolean holdsMonth() {
        return hold != null && hold.hasMonth();
    }

    /** A caller whose plan is in doubt may be allowed much more, so they are not sent away for long. */
    RuleDecision givenDoubt() {
        Doubt doubt = charge().doubt();
        if (doubt == null || doubt instanceof Doubt.Expired || !(outcome == Outcome.REFUSED || isHopeless())) {
            return this;
        }
        boolean othersDoing = doubt instanceof Doubt.Unknown unknown
                && (isHopeless() || (unknown.owner() != null && !key.equals(unknown.owner())));
        return as(othersDoing ? Outcome.UNAVAILABLE : outcome, Math.min(retryMillis, Doubt.RETRY_MILLIS));
    }

    /** The charges that are due because the call is handed over to its caller, and counts. */
    List<Charge> keep() {
        return hold == null ? List.of() : hold.keep();
    }

    /** As {@link #keep}, and those that give back the permit. */
    List<Charge> keepAndRelease() {
        return hold == null ? List.of() : hold.keepAndRelease();
    }

    RuleDecision holding(@Nullable Hold other) {
        return new RuleDecision(key, charge, outcome, retryMillis, degraded, charges, readings, other);
    }

    /** How long an admitted call has to wait for its turn. */
    public long delayMillis() {
        long delay = 0;
        for (Reading reading : readings) {
            delay = Math.max(delay, reading.waitMillis());
        }
        return delay;
    }

    /** Of two results, a refusal beats a pass, then the longer wait, then the fewer requests left. */
    boolean isStricterThan(RuleDecision other) {
        if (allowed() != other.allowed()) {
            return !allowed();
        }
        return allowed() ? requestsLeft() < other.requestsLeft() : retryMillis > other.retryMillis;
    }

    private long requestsLeft() {
        return charges.isEmpty()
                ? Long.MAX_VALUE
                : StrictestLimit.tokensLeft(charges.get(deciding), readings.get(deciding))
                        / Math.max(1, charges.get(deciding).tokens());
    }

    private boolean isHopeless() {
        return outcome == Outcome.NO_QUOTA || outcome == Outcome.COST_TOO_HIGH;
    }
}
