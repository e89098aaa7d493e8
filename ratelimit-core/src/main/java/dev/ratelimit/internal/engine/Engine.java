package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Waiter;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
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

    /** One stage of a call: what it owes, and what its stages share. There is a bill if it may draw on an allowance. */
    record Stage(List<RuleCharge> due, @Nullable Bill bill, StoreDeadline deadline, Waiter waiter) {}

    private record Pause(RuleCharge charge, long endMillis, long millisLeft) {
        boolean isWorthWaitingFor(long waitedMillis) {
            return waitedMillis + millisLeft <= charge.rule().maxWaitMillis();
        }

        List<RuleDecision> refusal() {
            return List.of(RuleDecision.uncounted(charge, Outcome.PAUSED, millisLeft, null));
        }
    }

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

    /** Charges every rule or none. The waits for pauses and for the call's turn together stay within {@code max-wait}. */
    CompletableFuture<List<RuleDecision>> take(Stage stage) {
        return take(stage, 0, 0);
    }

    /** What {@link #take} would decide, with nothing spent. */
    CompletableFuture<List<RuleDecision>> peek(Stage stage) {
        Pause pause = longestPause(stage.due, 0);
        return pause == null || pause.isWorthWaitingFor(0)
                ? decide(Operation.PEEK, stage, 0)
                : CompletableFuture.completedFuture(pause.refusal());
    }

    /** Charges whether or not the tokens are there. Best effort. */
    CompletableFuture<List<Reading>> adjust(List<Charge> charges, StoreDeadline deadline) {
        return charges.isEmpty() ? NO_READINGS : buckets.apply(Operation.ADJUST, charges, deadline);
    }

    CompletableFuture<?> refund(List<RuleDecision> passes, StoreDeadline deadline) {
        return adjust(
                passes.stream().flatMap(pass -> Hold.of(pass).refund().stream()).toList(), deadline);
    }

    /** One decision for each rule, in their order, whatever is paused. If some rules can never pass, only theirs. */
    CompletableFuture<List<RuleDecision>> decide(Operation operation, Stage stage, long waitedMillis) {
        List<RuleCharge> due = stage.due;
        for (int i = 0; i < due.size(); i++) {
            if (RuleDecision.hopeless(due.get(i)) != null) {
                return CompletableFuture.completedFuture(due.stream()
                        .flatMap(each -> Stream.ofNullable(RuleDecision.hopeless(each)))
                        .toList());
            }
        }
        List<RuleCharge> ordered =
                due.size() == 1 ? due : due.stream().sorted(OWN_BUCKETS_FIRST).toList();
        List<Charge> charges = charges(ordered, waitedMillis);
        CompletableFuture<List<Reading>> answer;
        if (charges.isEmpty()) {
            answer = NO_READINGS;
        } else if (stage.bill != null && operation == Operation.TAKE) {
            answer = stage.waiter.resume(stage.bill.take(buckets, charges, stage.deadline));
        } else {
            answer = stage.waiter.resume(buckets.apply(operation, charges, stage.deadline));
        }
        return answer.isDone()
                ? CompletableFuture.completedFuture(decisions(operation, stage, ordered, charges, Waiter.join(answer)))
                : answer.thenApply(readings -> decisions(operation, stage, ordered, charges, readings));
    }

    private CompletableFuture<List<RuleDecision>> take(Stage stage, long waitedMillis, long pausesWaitedUntil) {
        Pause pause = longestPause(stage.due, pausesWaitedUntil);
        if (pause != null) {
            return waitOut(pause, stage, waitedMillis);
        }
        CompletableFuture<List<RuleDecision>> decided = decide(Operation.TAKE, stage, waitedMillis);
        if (decided.isDone() && isFinal(Waiter.join(decided))) {
            return decided;
        }
        return decided.thenCompose(decisions -> askAgainIfPlanExpired(decisions, stage, waitedMillis))
                .thenCompose(decisions -> awaitTurn(decisions, stage, waitedMillis, pausesWaitedUntil));
    }

    private static boolean isFinal(List<RuleDecision> decisions) {
        for (int i = 0; i < decisions.size(); i++) {
            RuleDecision decision = decisions.get(i);
            if (decision.allowed()
                    ? decision.delayMillis() > 0
                    : decision.charge().doubt() instanceof Doubt.Expired) {
                return false;
            }
        }
        return true;
    }

    private CompletableFuture<List<RuleDecision>> waitOut(Pause pause, Stage stage, long waitedMillis) {
        if (!pause.isWorthWaitingFor(waitedMillis)) {
            return CompletableFuture.completedFuture(pause.refusal());
        }
        return room.await(pause.charge, pause.millisLeft, stage.waiter)
                .thenCompose(outcome -> outcome == Outcome.ALLOWED
                        ? take(stage, waitedMillis + pause.millisLeft, pause.endMillis)
                        : CompletableFuture.completedFuture(pause.refusal()));
    }

    /** A call does not wait long for the lookup while the old answer lets it pass. Before it is refused, it does. */
    private CompletableFuture<List<RuleDecision>> askAgainIfPlanExpired(
            List<RuleDecision> decisions, Stage stage, long waitedMillis) {
        if (decisions.stream()
                .noneMatch(each -> !each.allowed() && each.charge().doubt() instanceof Doubt.Expired)) {
            return CompletableFuture.completedFuture(decisions);
        }
        List<CompletableFuture<RuleCharge>> renewed =
                stage.due.stream().map(RuleCharge::renewed).toList();
        return stage.waiter
                .resume(CompletableFuture.allOf(renewed.toArray(CompletableFuture[]::new)))
                .thenCompose(all -> {
                    List<RuleCharge> due =
                            renewed.stream().map(CompletableFuture::join).toList();
                    return decide(
                            Operation.TAKE, new Stage(due, stage.bill, stage.deadline, stage.waiter), waitedMillis);
                });
    }

    private CompletableFuture<List<RuleDecision>> awaitTurn(
            List<RuleDecision> decisions, Stage stage, long waitedMillis, long pausesWaitedUntil) {
        RuleDecision slowest = Collections.max(decisions, Comparator.comparingLong(RuleDecision::delayMillis));
        long delay = slowest.delayMillis();
        if (delay == 0 || !decisions.stream().allMatch(RuleDecision::allowed)) {
            return CompletableFuture.completedFuture(decisions);
        }
        return room.await(slowest.charge(), delay, stage.waiter).thenCompose(outcome -> {
            if (outcome == Outcome.ALLOWED && longestPause(stage.due, pausesWaitedUntil) == null) {
                return CompletableFuture.completedFuture(decisions);
            }
            // If a pause began while the call waited, it takes a new turn afterwards, or all would go at once.
            return stage.waiter
                    .resume(refund(decisions, stage.deadline))
                    .thenCompose(refunded -> outcome == Outcome.ALLOWED
                            ? take(stage, waitedMillis + delay, pausesWaitedUntil)
                            : CompletableFuture.completedFuture(List.of(slowest.as(outcome, delay))));
        });
    }

    private @Nullable Pause longestPause(List<RuleCharge> due, long endingAfter) {
        Pause longest = null;
        for (int i = 0; i < due.size(); i++) {
            long end = pauses.endMillis(due.get(i));
            long left = end > endingAfter ? end - clock.millis() : 0;
            if (left > (longest == null ? 0 : longest.millisLeft)) {
                longest = new Pause(due.get(i), end, left);
            }
        }
        return longest;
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
        Digest owner = rule.key().digest();
        if (spec.holdsPermits()) {
            return Charge.forPermit(owner, spec);
        }
        // With no place to wait in, a call is better refused at once. But not where that refusal would start a ban.
        boolean mayWait = spec.maxWaitMillis() > 0
                && (rule.rule().shadow() || rule.rule().banMillis() > 0 || room.hasPlace(rule));
        return new Charge(
                owner,
                rule.lasting() ? spec.lasting() : spec,
                rule.cost(),
                mayWait ? Math.max(0, spec.maxWaitMillis() - waitedMillis) : 0,
                0);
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
            Operation operation, Stage stage, List<RuleCharge> ordered, List<Charge> charges, List<Reading> readings) {
        boolean taken = operation == Operation.TAKE && Reading.allFit(readings);
        if (ordered.size() == 1) {
            return List.of(decision(ordered.get(0), charges, readings, taken ? stage : null));
        }
        RuleDecision[] decisions = new RuleDecision[ordered.size()];
        int from = 0;
        for (RuleCharge rule : ordered) {
            int to = from + rule.limits().buckets().size() + tallies(rule).size();
            decisions[indexOf(rule.rule(), stage.due)] =
                    decision(rule, charges.subList(from, to), readings.subList(from, to), taken ? stage : null);
            from = to;
        }
        return List.of(decisions);
    }

    private RuleDecision decision(
            RuleCharge rule, List<Charge> charges, List<Reading> readings, @Nullable Stage takenIn) {
        Hold hold = takenIn == null ? null : hold(rule, charges, readings, takenIn);
        int shown = rule.limits().buckets().size();
        if (shown == 0 && Reading.allFit(readings)) {
            return RuleDecision.uncounted(rule, Outcome.ALLOWED, 0, hold);
        }
        // A tally says nothing, unless it is all there is and its rule fails closed.
        return shown == 0 || shown == charges.size()
                ? RuleDecision.of(rule, charges, readings, hold)
                : RuleDecision.of(rule, charges.subList(0, shown), readings.subList(0, shown), hold);
    }

    /** A rule that fails open has taken nothing, except that its month is charged when the store is back. */
    private Hold hold(RuleCharge rule, List<Charge> charges, List<Reading> readings, Stage stage) {
        if (readings.isEmpty() || !readings.get(0).counted()) {
            List<Charge> months =
                    charges.stream().filter(charge -> charge.spec().isMonth()).toList();
            return new Hold(holds, stage.bill, months, readings.subList(0, months.size()), clock.millis());
        }
        Hold hold = new Hold(holds, stage.bill, charges, readings, stage.deadline.answeredAt(clock));
        if (rule.limits().hasPermits()) {
            hold.beginLease();
        }
        return hold;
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
