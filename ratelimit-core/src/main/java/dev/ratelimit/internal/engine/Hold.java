package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a call has taken under one rule: tokens, with one chance to correct how many, and perhaps a permit. */
final class Hold {

    private final Engine engine;
    private final Bill bill;
    private final List<Charge> charges;
    private final List<Reading> readings;
    private final long takenAtMillis;
    private final Leases.@Nullable Lease lease;
    private boolean struck;
    private boolean corrected;
    private boolean monthsRefunded;
    private long settledCost = -1;

    Hold(Engine engine, Bill bill, List<Charge> charges, List<Reading> readings, boolean hasPermit) {
        this.engine = engine;
        this.bill = bill;
        this.charges = charges;
        this.readings = readings;
        takenAtMillis = engine.clock().millis();
        lease = hasPermit
                ? engine.leases()
                        .begin(
                                this,
                                changes(index -> charges.get(index).permit() == 0 ? 0 : 1).stream()
                                        .map(bill::onHeldPermit)
                                        .toList())
                : null;
    }

    long takenAtMillis() {
        return takenAtMillis;
    }

    void settle(RuleDecision decision, long actualCost) {
        List<Charge> corrections;
        synchronized (this) {
            if (corrected) {
                return;
            }
            corrections = correct(actualCost);
        }
        engine.adjust(corrections, new StoreDeadline());
        engine.reports().settled(decision, actualCost);
    }

    /** The charges that give back the permit. Empty after the first call. */
    List<Charge> endLease() {
        return lease == null ? List.of() : bill.due(lease.end());
    }

    void release() {
        engine.adjust(endLease(), new StoreDeadline());
    }

    /** The call has ended and counts. Gives the {@link Strikes} to charge for that, which most rules do not have. */
    synchronized List<Charge> keep() {
        struck = !corrected && Strikes.haveStrikes(charges);
        return struck
                ? Strikes.of(changes(index -> charges.get(index).tokens())).toList()
                : List.of();
    }

    /** The charges that turn what was taken into the actual cost. Empty after the first call. */
    synchronized List<Charge> correct(long actualCost) {
        if (corrected) {
            return List.of();
        }
        corrected = true;
        settledCost = actualCost;
        List<Charge> corrections =
                changes(index -> monthsRefunded && isMonth(index) ? 0 : difference(index, actualCost));
        return bill.due(
                struck
                        ? Stream.concat(corrections.stream(), Strikes.of(corrections))
                                .toList()
                        : corrections);
    }

    /** The charges that give back what the call has cost its months. Empty after the first call. */
    synchronized List<Charge> refundMonths() {
        if (monthsRefunded) {
            return List.of();
        }
        monthsRefunded = true;
        return bill.due(changes(index -> {
            Charge charge = charges.get(index);
            long held = corrected ? settledCost : charge.tokens();
            return isMonth(index) && isRunning(index) ? -held : 0;
        }));
    }

    boolean hasMonth() {
        return charges.stream().anyMatch(charge -> charge.spec().algorithm() == Algorithm.MONTH);
    }

    private boolean isMonth(int index) {
        return charges.get(index).spec().algorithm() == Algorithm.MONTH;
    }

    /** Whether the month that was charged is still the present one. A tally charges none unless one is open. */
    private boolean isRunning(int index) {
        Reading month = readings.get(index);
        return month.degraded()
                || month.resetMillis() > ageMillis()
                || (month.resetMillis() == 0 && !charges.get(index).spec().isTally());
    }

    /** The charges that give back the tokens and the permit. */
    List<Charge> refund() {
        return withEndOfLease(correct(0));
    }

    /** As {@link #keep}, and those that give back the permit. */
    List<Charge> keepAndRelease() {
        return withEndOfLease(keep());
    }

    private List<Charge> withEndOfLease(List<Charge> due) {
        List<Charge> permits = endLease();
        return permits.isEmpty()
                ? due
                : Stream.concat(due.stream(), permits.stream()).toList();
    }

    private List<Charge> changes(IntToLongFunction tokensByIndex) {
        List<Charge> changes = new ArrayList<>();
        for (int i = 0; i < charges.size(); i++) {
            long tokens = tokensByIndex.applyAsLong(i);
            if (tokens != 0) {
                changes.add(charges.get(i).correction(tokens, readings.get(i), ageMillis()));
            }
        }
        return changes;
    }

    private long difference(int index, long actualCost) {
        Charge charge = charges.get(index);
        Reading reading = readings.get(index);
        BucketSpec spec = charge.spec();
        if (spec.holdsPermits()) {
            return 0;
        }
        long mostDebt = spec.algorithm() == Algorithm.SLIDING_LOG
                ? spec.limit().capacity()
                : spec.limit().largestDebt();
        long mostRefund = isMonth(index)
                ? (isRunning(index) ? charge.tokens() : 0)
                : reading.counted() ? notYetRefilled(spec, reading.resetMillis() - ageMillis()) : charge.tokens();
        return Math.max(-mostRefund, Math.min(actualCost - charge.tokens(), mostDebt));
    }

    private long ageMillis() {
        return Math.max(0, engine.clock().millis() - takenAtMillis);
    }

    /** What time has not already given back. To refund more would pay for somebody else's call. */
    private static long notYetRefilled(BucketSpec spec, long millisUntilFull) {
        if (millisUntilFull <= 0) {
            return 0;
        }
        Limit limit = spec.limit();
        return spec.algorithm().isWindow()
                ? Long.MAX_VALUE
                : (long) Math.ceil((double) millisUntilFull * limit.count() / limit.periodMillis());
    }
}
