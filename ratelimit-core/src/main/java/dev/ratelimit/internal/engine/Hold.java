package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.ChargeKind;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.function.IntToLongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What a call has taken under one rule: tokens, with one chance to correct how many, and perhaps a permit. */
final class Hold implements RuleDecision.Ledger {
    private static final long UNCORRECTED = -1;

    // Observers may block, so they hear of an event loop's settlements here. The charges never wait in this queue.
    private static final Executor OFF_THE_LOOP = Threads.bestEffort("settlements", 4, 100_000);

    private final Context context;
    private final @Nullable Bill bill;
    private final List<Charge> charges;
    private final List<Reading> readings;
    private final long takenAtMillis;
    private Leases.@Nullable Lease lease;
    private long correctedCost = UNCORRECTED;
    private boolean refunded;
    private boolean monthsRefunded;
    private boolean struck;

    /** What all holds share. */
    record Context(Buckets buckets, Leases leases, Observer observer, Clock clock) {}

    /** There is a bill if the call may draw on an allowance. */
    Hold(Context context, @Nullable Bill bill, List<Charge> charges, List<Reading> readings, long takenAtMillis) {
        this.context = context;
        this.bill = bill;
        this.charges = charges;
        this.readings = readings;
        this.takenAtMillis = takenAtMillis;
    }

    /** Of a call that was allowed. */
    static Hold of(RuleDecision pass) {
        return (Hold) Objects.requireNonNull(pass.ledger());
    }

    static Executor whereObserversMayBlock() {
        return Threads.isEventLoop() ? OFF_THE_LOOP : Runnable::run;
    }

    /** Keeps its permits alive from now on, if it has any. */
    Hold leased() {
        for (int i = 0; i < charges.size(); i++) {
            if (charges.get(i).permit() != 0) {
                Charge permit = charges.get(i).correction(1, readings.get(i), ageMillis());
                lease = context.leases.begin(this, bill == null ? permit : bill.onHeldPermit(permit));
            }
        }
        return this;
    }

    @Override
    public long takenAtMillis() {
        return takenAtMillis;
    }

    @Override
    public synchronized boolean isRefunded() {
        return refunded;
    }

    @Override
    public void settle(RuleDecision decision, long actualCost) {
        List<Charge> corrections;
        synchronized (this) {
            if (correctedCost != UNCORRECTED) {
                return;
            }
            corrections = correct(actualCost);
        }
        send(corrections);
        whereObserversMayBlock().execute(() -> context.observer.settled(decision, actualCost));
    }

    @Override
    public void release() {
        send(endLease());
    }

    /**
     * The call has ended. Gives the charges that follow from how.
     *
     * @param unserved whether the application failed the caller, which does not cost the month
     * @param releasing false if the permit is the caller's to release
     */
    synchronized List<Charge> end(Rule rule, Ending how, boolean unserved, boolean releasing) {
        if (!how.countsFor(rule)) {
            return refund();
        }
        struck = correctedCost == UNCORRECTED && Strikes.haveStrikes(charges);
        List<Charge> all = new ArrayList<>(
                struck
                        ? Strikes.of(changes(index -> charges.get(index).tokens()))
                                .toList()
                        : List.of());
        all.addAll(releasing ? endLease() : List.of());
        all.addAll(unserved ? refundMonths(rule) : List.of());
        return all;
    }

    /** The charges that give back the permit. Like the refunds, it is empty after the first call. */
    private synchronized List<Charge> endLease() {
        return lease == null ? List.of() : due(lease.end());
    }

    /** The charges that give back the tokens and the permit. */
    synchronized List<Charge> refund() {
        refunded = true;
        return close(0);
    }

    /** The charges that correct the cost, and give back the permit. */
    synchronized List<Charge> close(long actualCost) {
        return Stream.concat(correct(actualCost).stream(), endLease().stream()).toList();
    }

    /** The charges that give back what the call has cost its months, unless failures are what the rule counts. */
    synchronized List<Charge> refundMonths(Rule rule) {
        if (rule.count() == Rule.Count.FAILURES) {
            return List.of();
        }
        List<Charge> refunds = changes(index -> {
            long held = correctedCost == UNCORRECTED ? charges.get(index).tokens() : correctedCost;
            return ChargeKind.of(charges.get(index)).costsOnlyIfServed() ? possible(index, -held) : 0;
        });
        monthsRefunded = true;
        return due(refunds);
    }

    boolean hasMonth() {
        return charges.stream().anyMatch(charge -> ChargeKind.of(charge).costsOnlyIfServed());
    }

    private void send(List<Charge> corrections) {
        if (!corrections.isEmpty()) {
            context.buckets.adjust(corrections);
        }
    }

    private List<Charge> correct(long actualCost) {
        if (correctedCost != UNCORRECTED) {
            return List.of();
        }
        correctedCost = actualCost;
        List<Charge> corrections =
                changes(index -> possible(index, actualCost - charges.get(index).tokens()));
        return due(
                struck
                        ? Stream.concat(corrections.stream(), Strikes.of(corrections))
                                .toList()
                        : corrections);
    }

    private List<Charge> due(List<Charge> corrections) {
        return bill == null ? corrections : bill.due(corrections);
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

    /** As much of a change in tokens as that charge's kind allows. */
    private long possible(int index, long tokens) {
        Charge charge = charges.get(index);
        ChargeKind kind = ChargeKind.of(charge);
        boolean gone = monthsRefunded && kind.costsOnlyIfServed();
        return gone ? 0 : kind.possibleCorrection(charge, readings.get(index), ageMillis(), tokens);
    }

    private long ageMillis() {
        return Math.max(0, context.clock.millis() - takenAtMillis);
    }
}
