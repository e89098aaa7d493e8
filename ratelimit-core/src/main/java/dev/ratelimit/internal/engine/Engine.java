package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.ChargeKind;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Waiter;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** Turns what a call owes its rules into one call to the buckets, and their readings into decisions. It never waits. */
public final class Engine {
    // A store that has to ask in steps keeps this order, so one client's flood never holds tokens that others share.
    private static final Comparator<RuleCharge> OWN_BUCKETS_FIRST = Comparator.comparingInt(Engine::sharing);
    private static final CompletableFuture<List<Reading>> NO_READINGS = CompletableFuture.completedFuture(List.of());

    private final boolean enabled;
    private final Buckets buckets;
    private final WaitingRoom room;
    private final Pauses pauses;
    private final Observer observer;
    private final Executor shadows;
    private final Clock clock;
    private final Hold.Context holds;
    private final Deposits deposits = new Deposits();

    /** Observers hear of shadow rules on {@code shadows}, so that those hold no call up. It may drop work. */
    public Engine(
            boolean enabled,
            Buckets buckets,
            WaitingRoom room,
            Pauses pauses,
            List<Observer> observers,
            Executor shadows,
            Clock clock) {
        this.enabled = enabled;
        this.buckets = new Strikes(buckets);
        this.room = room;
        this.pauses = pauses;
        this.shadows = shadows;
        this.clock = clock;
        observer = Observer.all(observers);
        holds = new Hold.Context(buckets, new Leases(buckets), observer, clock);
    }

    /** The buckets as rules see them, with the bans that strikes have earned. */
    public Buckets buckets() {
        return buckets;
    }

    public boolean enabled() {
        return enabled;
    }

    /** Refills an owner's buckets under a rule, on every plan, and lifts its ban. Blocks, and throws if the store does not answer. */
    public void reset(RuleCharge charge) {
        List<Charge> charges = charge.everyOwner()
                .flatMap(owner -> charge.everyBucket().stream().map(spec -> new Charge(owner, spec, 0)))
                .toList();
        if (!charges.isEmpty()) {
            buckets.await(Operation.RESET, charges);
        }
    }

    /** Refills every bucket, and lifts every pause. Blocks and throws as {@link #reset} does. */
    public void resetAll() {
        buckets.clear();
        observer.forget();
        pauses.liftAll();
    }

    Clock clock() {
        return clock;
    }

    WaitingRoom room() {
        return room;
    }

    Pauses pauses() {
        return pauses;
    }

    Observer observer() {
        return observer;
    }

    Executor shadows() {
        return shadows;
    }

    Deposits deposits() {
        return deposits;
    }

    Leases leases() {
        return holds.leases();
    }

    /** Charges whether or not the tokens are there. Best effort. */
    CompletableFuture<List<Reading>> adjust(List<Charge> charges, StoreDeadline deadline) {
        return charges.isEmpty() ? NO_READINGS : buckets.apply(Operation.ADJUST, charges, deadline);
    }

    CompletableFuture<?> refund(List<RuleDecision> passes, StoreDeadline deadline) {
        return adjust(
                passes.stream().flatMap(pass -> Hold.of(pass).refund().stream()).toList(), deadline);
    }

    /**
     * One decision for each rule, in their order, whatever is paused. If some rules can never pass, only theirs.
     *
     * @param bill null unless the call may draw on an allowance
     * @param waitedMillis how much of its {@code max-wait} the call has used
     */
    CompletableFuture<List<RuleDecision>> decide(
            Operation operation, List<RuleCharge> due, @Nullable Bill bill, StoreDeadline deadline, long waitedMillis) {
        for (int i = 0; i < due.size(); i++) {
            if (due.get(i).isHopeless()) {
                return CompletableFuture.completedFuture(due.stream()
                        .filter(RuleCharge::isHopeless)
                        .map(RuleDecision::hopeless)
                        .toList());
            }
        }
        List<RuleCharge> ordered =
                due.size() == 1 ? due : due.stream().sorted(OWN_BUCKETS_FIRST).toList();
        List<Charge> charges = charges(ordered, waitedMillis);
        CompletableFuture<List<Reading>> asked;
        if (charges.isEmpty()) {
            asked = NO_READINGS;
        } else if (bill != null && operation == Operation.TAKE) {
            asked = bill.take(buckets, charges, deadline);
        } else {
            asked = buckets.apply(operation, charges, deadline);
        }

        CompletableFuture<List<Reading>> answer = deadline.waiter().resume(asked);
        return answer.isDone()
                ? CompletableFuture.completedFuture(
                        decisions(operation, due, ordered, charges, Waiter.join(answer), bill, deadline))
                : answer.thenApply(readings -> decisions(operation, due, ordered, charges, readings, bill, deadline));
    }

    private List<Charge> charges(List<RuleCharge> due, long waitedMillis) {
        RuleCharge first = due.get(0);
        // Most calls meet one limit of one rule.
        if (due.size() == 1 && first.limits().buckets().size() == 1 && first.doubt() == null) {
            return List.of(charge(first, first.limits().buckets().get(0), waitedMillis));
        }
        List<Charge> charges = new ArrayList<>();
        for (RuleCharge rule : due) {
            for (BucketSpec spec : rule.limits().buckets()) {
                charges.add(charge(rule, spec, waitedMillis));
            }
            charges.addAll(tallies(rule));
        }
        return charges;
    }

    private Charge charge(RuleCharge rule, BucketSpec spec, long waitedMillis) {
        // With no place to wait in, a call is better refused at once. But not where that refusal would start a ban.
        boolean mayWait = spec.maxWaitMillis() > 0
                && (rule.rule().shadow() || rule.rule().banMillis() > 0 || room.hasPlace(rule));
        long maxWait = mayWait ? Math.max(0, spec.maxWaitMillis() - waitedMillis) : 0;
        return ChargeKind.of(spec)
                .ask(rule.key().digest(), rule.lasting() ? spec.lasting() : spec, rule.cost(), maxWait);
    }

    /** For a caller whose plan is unknown, a charge on each month that they may have under the rule. */
    private static List<Charge> tallies(RuleCharge charge) {
        if (!(charge.doubt() instanceof Doubt.Unknown unknown) || unknown.owner() == null) {
            return List.of();
        }
        Digest owner = unknown.owner().digest();
        return charge.rule().buckets().stream()
                .filter(BucketSpec::isMonth)
                .map(spec -> new Charge(owner, spec.asTally(unknown.underRule()), charge.cost()))
                .toList();
    }

    private List<RuleDecision> decisions(
            Operation operation,
            List<RuleCharge> due,
            List<RuleCharge> ordered,
            List<Charge> charges,
            List<Reading> readings,
            @Nullable Bill bill,
            StoreDeadline deadline) {
        boolean taken = operation == Operation.TAKE && Reading.allFit(readings);
        if (due.size() == 1) {
            return List.of(RuleDecision.of(
                    due.get(0), charges, readings, taken ? hold(charges, readings, bill, deadline) : null));
        }
        RuleDecision[] decisions = new RuleDecision[due.size()];
        int from = 0;
        for (RuleCharge rule : ordered) {
            int to = from + rule.limits().buckets().size() + tallies(rule).size();
            List<Charge> own = charges.subList(from, to);
            List<Reading> read = readings.subList(from, to);
            decisions[indexOf(rule.rule(), due)] =
                    RuleDecision.of(rule, own, read, taken ? hold(own, read, bill, deadline) : null);
            from = to;
        }
        return List.of(decisions);
    }

    /** A rule that fails open has taken nothing, except that its month is charged when the store is back. */
    private Hold hold(List<Charge> charges, List<Reading> readings, @Nullable Bill bill, StoreDeadline deadline) {
        if (readings.isEmpty() || !readings.get(0).counted()) {
            List<Charge> owed = charges.stream()
                    .filter(charge -> ChargeKind.of(charge).outlastsOutage())
                    .toList();
            return new Hold(holds, bill, owed, readings.subList(0, owed.size()), clock.millis());
        }
        return new Hold(holds, bill, charges, readings, deadline.answeredAt(clock)).leased();
    }

    static int indexOf(Rule rule, List<RuleCharge> charges) {
        for (int i = 0; i < charges.size(); i++) {
            if (charges.get(i).rule().id().equals(rule.id())) {
                return i;
            }
        }
        return -1;
    }

    private static int sharing(RuleCharge charge) {
        if (charge.key().isShared()) {
            return 3;
        }
        Rule rule = charge.rule();
        if (rule.reads(KeyPart.Source.CLIENT) || rule.reads(KeyPart.Source.PRINCIPAL)) {
            return 0;
        }
        return rule.reads(KeyPart.Source.ACCOUNT) ? 2 : 1;
    }
}
