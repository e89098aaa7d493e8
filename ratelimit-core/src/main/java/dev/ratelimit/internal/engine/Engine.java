package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Doubt;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;

/** Turns what a call owes its rules into one call to the buckets, and their readings into decisions. */
public final class Engine {

    // A store that has to ask in steps keeps this order, so one client's flood never holds tokens that others share.
    private static final Comparator<RuleCharge> OWN_BUCKETS_FIRST = Comparator.comparingInt(Engine::sharing);

    private final boolean enabled;
    private final Buckets buckets;
    private final WaitingRoom room;
    private final Reports reports;
    private final Executor shadows;
    private final Clock clock;
    private final Leases leases;
    private final PauseGate gate;
    private final Deposits deposits = new Deposits();

    /** Shadow rules are checked on {@code shadows}, so that they hold no call up. It may drop work. */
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
        reports = new Reports(observers);
        this.shadows = shadows;
        this.clock = clock;
        leases = new Leases(buckets);
        gate = new PauseGate(pauses, this, room);
    }

    public boolean enabled() {
        return enabled;
    }

    /** Begins one request or call. */
    public Admission open(Policy policy) {
        return new Admission(this, policy, clock);
    }

    /** Refills an owner's buckets under a rule, on every plan, and lifts its ban. Throws if the store does not answer. */
    public void reset(RuleCharge charge) {
        Digest owner = charge.key().digest();
        List<Charge> charges = charge.everyBucket().stream()
                .map(spec -> new Charge(owner, spec, 0))
                .toList();
        if (!charges.isEmpty()) {
            buckets.apply(Operation.RESET, charges, new StoreDeadline());
        }
    }

    Clock clock() {
        return clock;
    }

    PauseGate gate() {
        return gate;
    }

    Deposits deposits() {
        return deposits;
    }

    Leases leases() {
        return leases;
    }

    void resetAll() {
        buckets.clear();
    }

    /** Charges every rule or none, and waits for the call's turn if it is given a later one. */
    List<RuleDecision> take(
            List<RuleCharge> due, Bill bill, StoreDeadline deadline, long waitedMillis, BooleanSupplier callerHasLeft) {
        List<RuleDecision> decisions = decide(Operation.TAKE, due, bill, deadline, waitedMillis);
        if (isRefusedByExpiredPlan(decisions)) {
            decisions =
                    decide(Operation.TAKE, due.stream().map(Engine::renewed).toList(), bill, deadline, waitedMillis);
        }
        RuleDecision slowest = decisions.get(0);
        for (RuleDecision decision : decisions) {
            if (!decision.allowed()) {
                return decisions;
            }
            slowest = decision.delayMillis() > slowest.delayMillis() ? decision : slowest;
        }
        Outcome outcome = slowest.delayMillis() == 0
                ? Outcome.ALLOWED
                : room.await(slowest.charge(), slowest.delayMillis(), callerHasLeft);
        if (outcome == Outcome.ALLOWED) {
            return decisions;
        }
        refund(decisions, deadline);
        return List.of(slowest.as(outcome, slowest.delayMillis()));
    }

    RuleDecision peek(RuleCharge due, StoreDeadline deadline) {
        return decide(Operation.PEEK, List.of(due), new Bill(), deadline, 0).get(0);
    }

    /** A call does not wait long for the lookup while the old answer lets it pass. Before it is refused, it does. */
    private static boolean isRefusedByExpiredPlan(List<RuleDecision> decisions) {
        for (RuleDecision decision : decisions) {
            if (!decision.allowed() && decision.charge().doubt() instanceof Doubt.Expired) {
                return true;
            }
        }
        return false;
    }

    private static RuleCharge renewed(RuleCharge charge) {
        return charge.doubt() instanceof Doubt.Expired expired
                ? expired.renewed().get()
                : charge;
    }

    void refund(List<RuleDecision> decisions, StoreDeadline deadline) {
        adjust(
                decisions.stream()
                        .flatMap(decision -> decision.refund().stream())
                        .toList(),
                deadline);
    }

    /** Charges whether or not the tokens are there. Best effort. */
    void adjust(List<Charge> charges, StoreDeadline deadline) {
        if (!charges.isEmpty()) {
            buckets.apply(Operation.ADJUST, charges, deadline);
        }
    }

    /** Asks a shadow rule in the background. The answer never comes if too many are waiting. */
    CompletableFuture<RuleDecision> askShadow(RuleCharge due, Bill bill, boolean take) {
        return CompletableFuture.supplyAsync(
                () -> decide(take ? Operation.TAKE : Operation.PEEK, List.of(due), bill, new StoreDeadline(), 0)
                        .get(0),
                shadows);
    }

    /** Reports what a shadow rule would have said of a call that has ended. It says nothing if the store failed. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a shadow rule.
    void endShadow(
            CompletableFuture<RuleDecision> asked,
            Function<RuleDecision, List<Charge>> corrections,
            Consumer<RuleDecision> report) {
        asked.thenAcceptAsync(
                real -> {
                    adjust(corrections.apply(real), new StoreDeadline());
                    if (!real.degraded()) {
                        report.accept(real);
                    }
                },
                shadows);
    }

    Reports reports() {
        return reports;
    }

    /** One decision for each rule, in their order. If some rule can never pass, only those that need no bucket. */
    private List<RuleDecision> decide(
            Operation operation, List<RuleCharge> due, Bill bill, StoreDeadline deadline, long waitedMillis) {
        List<RuleDecision> decisions = new ArrayList<>(due.size());
        List<RuleCharge> counted = new ArrayList<>(due.size());
        boolean hopeless = false;
        for (RuleCharge charge : due) {
            RuleDecision obvious = RuleDecision.withoutBuckets(charge);
            if (obvious == null || (obvious.allowed() && !tallies(charge).isEmpty())) {
                counted.add(charge);
            } else {
                decisions.add(operation == Operation.TAKE ? heard(obvious.givenDoubt(), bill) : obvious.givenDoubt());
                hopeless |= !obvious.allowed();
            }
        }
        if (hopeless || counted.isEmpty()) {
            return decisions;
        }

        if (counted.size() > 1) {
            counted.sort(OWN_BUCKETS_FIRST);
        }
        List<Charge> charges = charges(counted, waitedMillis);
        List<Reading> readings = operation == Operation.TAKE
                ? bill.take(buckets, charges, deadline)
                : buckets.apply(operation, charges, deadline);
        boolean taken = operation == Operation.TAKE && Reading.allFit(readings);
        int from = 0;
        for (RuleCharge charge : counted) {
            int shown = charge.limits().buckets().size();
            int to = from + shown + tallies(charge).size();
            List<Charge> asked = part(charges, from, to);
            List<Reading> answered = part(readings, from, to);
            Hold hold = taken ? hold(charge, bill, asked, answered) : null;
            // A tally says nothing, unless it is all there is and its rule fails closed.
            shown = shown == 0 && !Reading.allFit(answered) ? 1 : shown;
            decisions.add(
                    shown == 0
                            ? RuleDecision.unlimited(charge).holding(hold)
                            : RuleDecision.of(charge, part(asked, 0, shown), part(answered, 0, shown), hold)
                                    .givenDoubt());
            from = to;
        }
        if (decisions.size() > 1) {
            decisions.sort(Comparator.comparingInt(
                    decision -> indexOf(decision.charge().rule(), due)));
        }
        return decisions;
    }

    /** Most calls meet one rule. Its part is then the list itself, which is quicker to read than a view. */
    private static <T> List<T> part(List<T> list, int from, int to) {
        return to - from == list.size() ? list : list.subList(from, to);
    }

    /** A rule that fails open has taken nothing, except that its month is charged when the store is back. */
    private Hold hold(RuleCharge charge, Bill bill, List<Charge> asked, List<Reading> answered) {
        if (answered.get(0).counted()) {
            return new Hold(this, bill, asked, answered, charge.limits().hasPermits());
        }
        List<Charge> months = asked.stream()
                .filter(each -> each.spec().algorithm() == Algorithm.MONTH)
                .toList();
        return new Hold(this, bill, months, answered.subList(0, months.size()), false);
    }

    /** A pass that took nothing gets an empty hold, so that observers still hear of it being settled. */
    private RuleDecision heard(RuleDecision decision, Bill bill) {
        return decision.allowed() ? decision.holding(new Hold(this, bill, List.of(), List.of(), false)) : decision;
    }

    private List<Charge> charges(List<RuleCharge> due, long waitedMillis) {
        List<Charge> charges = new ArrayList<>(due.size());
        for (RuleCharge charge : due) {
            long maxWait = Math.max(0, maxWaitMillis(charge) - waitedMillis);
            for (BucketSpec each : charge.limits().buckets()) {
                BucketSpec spec = charge.lasting() ? each.lasting() : each;
                Digest owner = charge.key().digest();
                charges.add(
                        spec.holdsPermits()
                                ? Charge.forPermit(owner, spec)
                                : new Charge(owner, spec, charge.cost(), Math.min(maxWait, spec.maxWaitMillis()), 0));
            }
            charges.addAll(tallies(charge));
        }
        return charges;
    }

    /** For a caller whose plan is unknown, a charge on each month that they may have under the rule. */
    private static List<Charge> tallies(RuleCharge charge) {
        if (!(charge.doubt() instanceof Doubt.Unknown unknown) || unknown.owner() == null) {
            return List.of();
        }
        Digest owner = unknown.owner().digest();
        return charge.rule().buckets().stream()
                .filter(spec -> spec.algorithm() == Algorithm.MONTH)
                .map(spec -> new Charge(owner, spec.asTally(), charge.cost()))
                .toList();
    }

    /** With no place to wait in, a call is better refused at once. But not where that refusal would start a ban. */
    private long maxWaitMillis(RuleCharge charge) {
        Rule rule = charge.rule();
        boolean mayWait = rule.maxWaitMillis() > 0 && (rule.shadow() || rule.banMillis() > 0 || room.hasPlace(charge));
        return mayWait ? rule.maxWaitMillis() : 0;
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
            return 2;
        }
        return charge.rule().reads(KeyPart.Source.CLIENT) || charge.rule().reads(KeyPart.Source.PRINCIPAL) ? 0 : 1;
    }
}
