package dev.ratelimit.internal.engine;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.ChargeKind;
import dev.ratelimit.internal.store.Reading;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A rule's decision: a value, whose figures are those of its most restrictive limit. It may stand for other rules' too. */
public final class RuleDecision implements Decision {
    private final Key key;
    private final @Nullable RuleCharge charge;
    private final Outcome outcome;
    private final long retryMillis;
    private final boolean degraded;
    private final List<Charge> charges;
    private final List<Reading> readings;
    private final int deciding;
    private final @Nullable Ledger ledger;
    private final @Nullable List<RuleDecision> folded;

    /** What the call has taken, which is kept apart because it changes. */
    interface Ledger {
        long takenAtMillis();

        boolean isRefunded();

        void settle(RuleDecision decision, long actualCost);

        void release();
    }

    private RuleDecision(
            Key key,
            @Nullable RuleCharge charge,
            Outcome outcome,
            long retryMillis,
            boolean degraded,
            List<Charge> charges,
            List<Reading> readings,
            @Nullable Ledger ledger,
            @Nullable List<RuleDecision> folded) {
        this.key = key;
        this.charge = charge;
        this.outcome = outcome;
        this.retryMillis = retryMillis;
        this.degraded = degraded;
        this.charges = charges;
        this.readings = readings;
        this.ledger = ledger;
        this.folded = folded;
        deciding = strictest(charges, readings);
    }

    /** What the buckets said. There is a ledger if the tokens were taken. */
    static RuleDecision of(RuleCharge charge, List<Charge> charges, List<Reading> readings, @Nullable Ledger ledger) {
        int own = charge.limits().buckets().size();
        // Any others are tallies, which say nothing unless they alone refuse, as under a rule that fails closed.
        if (own == 0 && Reading.allFit(readings)) {
            return uncounted(charge, Outcome.ALLOWED, 0, ledger);
        } else if (own < charges.size() && Reading.allFit(readings) == Reading.allFit(readings.subList(0, own))) {
            return of(charge, charges.subList(0, own), readings.subList(0, own), ledger);
        }
        Reading deciding = readings.get(strictest(charges, readings));
        Outcome outcome = switch (deciding.status()) {
            case FITS -> Outcome.ALLOWED;
            case EXHAUSTED -> Outcome.REFUSED;
            case BANNED -> Outcome.BANNED;
            case UNCHECKED -> Outcome.UNCHECKED;
            case UNAVAILABLE -> Outcome.UNAVAILABLE;
        };
        long retry = deciding.fits() ? 0 : deciding.waitMillis();
        if (!deciding.counted()) {
            return uncounted(charge, outcome, retry, ledger);
        }
        Reading.Outage outage = deciding.outage();
        // During an outage, callers are told this instance's share of the limit.
        List<Charge> shown = outage == null
                ? charges
                : charges.stream()
                        .map(each -> ChargeKind.of(each).onShare(each, outage.share()))
                        .toList();
        return new RuleDecision(charge.key(), charge, outcome, retry, outage != null, shown, readings, ledger, null)
                .givenDoubt();
    }

    static RuleDecision hopeless(RuleCharge charge) {
        Outcome outcome = charge.limits().stated().zero() ? Outcome.NO_QUOTA : Outcome.COST_TOO_HIGH;
        return uncounted(charge, outcome, Reading.FOREVER_MILLIS, null).givenDoubt();
    }

    static RuleDecision unlimited(RuleCharge charge) {
        return uncounted(charge, Outcome.ALLOWED, 0, null);
    }

    static RuleDecision uncounted(RuleCharge charge, Outcome outcome, long retryMillis, @Nullable Ledger ledger) {
        boolean degraded = outcome == Outcome.UNCHECKED || outcome == Outcome.UNAVAILABLE;
        return new RuleDecision(
                charge.key(), charge, outcome, retryMillis, degraded, List.of(), List.of(), ledger, null);
    }

    /** A refusal that precedes all rules. */
    static RuleDecision barred(Key key, Outcome outcome, long retryMillis) {
        return new RuleDecision(key, null, outcome, retryMillis, false, List.of(), List.of(), null, null);
    }

    /** The most restrictive of at least one decision, standing for them all. */
    static RuleDecision fold(List<RuleDecision> each) {
        RuleDecision most = each.get(0);
        if (each.size() == 1) {
            return most;
        }
        boolean degraded = false;
        for (RuleDecision decision : each) {
            most = decision.isStricterThan(most) ? decision : most;
            degraded |= decision.degraded;
        }
        return new RuleDecision(
                most.key,
                most.charge,
                most.outcome,
                most.retryMillis,
                degraded,
                most.charges,
                most.readings,
                most.ledger,
                each);
    }

    /** Null if the application made the decision up itself. */
    public static @Nullable RuleDecision deciding(Decision decision) {
        return decision instanceof RuleDecision ours ? ours : null;
    }

    /** This pass with the figures that corrections have left in its buckets. The answers are in the corrections' order. */
    RuleDecision after(List<Charge> corrections, List<Reading> answers) {
        List<Reading> later = new ArrayList<>(readings);
        for (int i = 0; i < charges.size(); i++) {
            for (int j = 0; j < corrections.size(); j++) {
                if (corrections
                                .get(j)
                                .spec()
                                .name()
                                .equals(charges.get(i).spec().name())
                        && answers.get(j).degraded() == degraded) {
                    later.set(i, answers.get(j));
                }
            }
        }
        return later.equals(readings)
                ? this
                : new RuleDecision(key, charge, outcome, 0, degraded, charges, later, null, null);
    }

    /** The same figures under another outcome. */
    RuleDecision as(Outcome other, long otherRetryMillis) {
        return new RuleDecision(key, charge, other, otherRetryMillis, degraded, charges, readings, null, null);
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
        return Duration.ofMillis(resetMillis());
    }

    @Override
    public boolean degraded() {
        return degraded;
    }

    @Override
    public List<Decision> results() {
        return Collections.unmodifiableList(each());
    }

    @Override
    public void settle(long actualCost) {
        if (actualCost < 0) {
            throw new IllegalArgumentException("A cost cannot be negative");
        }
        for (RuleDecision one : each()) {
            if (one.ledger != null) {
                one.ledger.settle(one, actualCost);
            }
        }
    }

    @Override
    public Optional<Client> client() {
        return each().stream()
                .flatMap(one -> Stream.ofNullable(one.charge == null ? null : one.charge.client()))
                .findFirst();
    }

    @Override
    public long cost() {
        return charge != null && ledger != null && !ledger.isRefunded() ? charge.cost() : 0;
    }

    @Override
    public void release() {
        for (RuleDecision one : each()) {
            if (one.ledger != null) {
                one.ledger.release();
            }
        }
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

    /** One for each of the rule's limits; none where nothing was counted. */
    public List<Charge> charges() {
        return charges;
    }

    /** The one of {@link #charges} whose figures this decision gives. */
    public Optional<Charge> decidingCharge() {
        return charges.isEmpty() ? Optional.empty() : Optional.of(charges.get(deciding));
    }

    /** The limit that refused the call, as it is written. Empty if none did, as under a ban, a pause or an outage. */
    public Optional<String> refusingLimit() {
        return switch (outcome) {
            case REFUSED -> decidingCharge().map(each -> each.spec().limit().toString());
            case NO_QUOTA -> Optional.of("0");
            case COST_TOO_HIGH ->
                charge().limits().buckets().stream()
                        .filter(spec -> !spec.holdsPermits() && spec.limit().capacity() == limit())
                        .findFirst()
                        .map(spec -> spec.limit().toString());
            default -> Optional.empty();
        };
    }

    /** In the order of {@link #charges}. */
    public List<Reading> readings() {
        return readings;
    }

    /** Whether a refusal counts against the caller, as an outage and a pause do not. */
    public boolean isCallersDoing() {
        return outcome != Outcome.UNAVAILABLE && outcome != Outcome.PAUSED;
    }

    /** Whether the rule refuses with 503, because it is the server that is full. */
    public boolean shedsLoad() {
        return charge != null && charge.rule().status() == 503;
    }

    /** How long ago the tokens were taken. */
    public long ageMillis(Clock clock) {
        return ledger == null ? 0 : Math.max(0, clock.millis() - ledger.takenAtMillis());
    }

    /** When the bucket is full again, counted from the moment the tokens were taken. */
    public long fullAtMillis(Clock clock) {
        long millis = (ledger == null ? clock.millis() : ledger.takenAtMillis()) + resetMillis();
        BucketSpec spec = charges.get(deciding).spec();
        return ChargeKind.of(spec).fullAtMillis(spec, millis);
    }

    /** How long an admitted call has to wait for its turn. */
    public long delayMillis() {
        long delay = 0;
        for (int i = 0; i < readings.size(); i++) {
            delay = Math.max(delay, readings.get(i).waitMillis());
        }
        return delay;
    }

    @Nullable
    Ledger ledger() {
        return ledger;
    }

    private List<RuleDecision> each() {
        return folded == null ? List.of(this) : folded;
    }

    /** A ban can outlast the refill. */
    private long resetMillis() {
        return readings.isEmpty()
                ? 0
                : Math.max(retryMillis, readings.get(deciding).resetMillis());
    }

    /** A caller whose plan is in doubt may be allowed much more, so they are not sent away for long. */
    private RuleDecision givenDoubt() {
        Doubt doubt = charge().doubt();
        if (doubt == null || doubt instanceof Doubt.Expired || !(outcome == Outcome.REFUSED || isHopeless())) {
            return this;
        }
        boolean othersDoing = doubt instanceof Doubt.Unknown unknown
                && (isHopeless() || (unknown.owner() != null && !key.equals(unknown.owner())));
        return as(othersDoing ? Outcome.UNAVAILABLE : outcome, Math.min(retryMillis, Doubt.RETRY_MILLIS));
    }

    private boolean isHopeless() {
        return outcome == Outcome.NO_QUOTA || outcome == Outcome.COST_TOO_HIGH;
    }

    /** A refusal beats a pass, then the longer wait, then the fewer requests left. */
    private boolean isStricterThan(RuleDecision other) {
        if (allowed() != other.allowed()) {
            return !allowed();
        }
        return allowed() ? requestsLeft() < other.requestsLeft() : retryMillis > other.retryMillis;
    }

    private long requestsLeft() {
        return charges.isEmpty()
                ? Long.MAX_VALUE
                : tokensLeft(charges.get(deciding), readings.get(deciding))
                        / Math.max(1, charges.get(deciding).tokens());
    }

    /** Which of a rule's limits speaks for it, by the same order. */
    private static int strictest(List<Charge> charges, List<Reading> readings) {
        int most = 0;
        for (int i = 1; i < readings.size(); i++) {
            Reading next = readings.get(i);
            Reading best = readings.get(most);
            boolean stricter = next.fits()
                    ? best.fits() && tokensLeft(charges.get(i), next) < tokensLeft(charges.get(most), best)
                    : best.fits() || next.waitMillis() > best.waitMillis();
            most = stricter ? i : most;
        }
        return most;
    }

    private static long tokensLeft(Charge charge, Reading reading) {
        return ChargeKind.of(charge).room(reading);
    }
}
