package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.KeyPart;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Policy.Mode;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One request or call, from its first rule to its end. It goes through three steps:
 *
 * <ol>
 *   <li>{@link #admit}, once for each stage. A rule is charged at most once, and a refusal refunds the earlier stages.
 *   <li>{@link #commit}, when the application acts. From then on no refusal refunds what has been charged.
 *   <li>{@link #end}, which refunds the rules that do not count this ending, and reports the passes.
 * </ol>
 *
 * <p>The steps follow one another, possibly on different threads. Whatever has to be waited for goes to the call's {@link
 * Waiter}, so under one that blocks, a step is over when it returns.
 */
public final class Admission {

    private static final AtomicReferenceFieldUpdater<Admission, @Nullable Ending> ENDING =
            AtomicReferenceFieldUpdater.newUpdater(Admission.class, Ending.class, "ending");

    private final Engine engine;
    private final Policy policy;

    private final Supplier<Origin> origin;
    private final StoreDeadline deadline;
    private List<RuleDecision> passed = List.of();
    private int committed;
    private boolean acting;
    private @Nullable Decision decision;
    private volatile @Nullable Ending ending;

    // Most calls need none of these.
    private @Nullable BooleanSupplier exempt;
    private @Nullable Shadows shadows;
    private @Nullable Map<String, Runnable> deposits;
    private @Nullable Admission outer;
    private volatile @Nullable InnerCalls inner;

    /** The origin is worked out only for a refusal or a shadow rule, on the thread of that step. */
    public Admission(Engine engine, Policy policy, Waiter waiter, Supplier<Origin> origin) {
        this.engine = engine;
        this.policy = policy;

        deadline = new StoreDeadline(waiter);
        this.origin = origin;
    }

    /** Makes this call a part of another, with which it shares what it draws on the plan's allowance. */
    public Admission within(@Nullable Admission enclosing) {
        outer = enclosing == null ? null : enclosing.outermost();
        return this;
    }

    /** The most restrictive decision so far; null if no rule has had a say. */
    public @Nullable Decision decision() {
        return decision;
    }

    /** What the caller is told: the {@link #decision}, together with the reservations made inside this call. */
    public @Nullable Decision shown() {
        InnerCalls calls = inner;
        Decision together = calls == null || refusal() != null ? null : calls.shownWith(passed);
        return together != null ? together : decision;
    }

    /** Null unless the call has been refused. A refusal is final: later steps charge nothing. */
    public @Nullable Decision refusal() {
        Decision latest = decision;
        return latest == null || latest.allowed() ? null : latest;
    }

    public boolean hasEnded() {
        return ending != null;
    }

    /** Whether the call has passed this rule, and paid for it. */
    public boolean hasPaid(Rule rule) {
        for (int i = 0; i < passed.size(); i++) {
            if (passed.get(i).charge().rule().id().equals(rule.id())) {
                return true;
            }
        }
        return false;
    }

    /** Whether the end has anything to report: a rule that the call has passed, or a shadow rule. */
    public boolean hasMetRules() {
        return !passed.isEmpty() || (shadows != null && !shadows.isEmpty());
    }

    public boolean holdsPermits() {
        return (shadows != null && shadows.holdPermits())
                || anyPassed(charge -> charge.limits().hasPermits());
    }

    /** Whether the end may give back a permit or a token, which the caller's next call could need. */
    public boolean mayGiveBack() {
        return anyPassed(charge -> charge.limits().hasPermits() || charge.rule().count() != Rule.Count.ALL);
    }

    /** Refuses a call from a blocked address. */
    public CompletableFuture<?> block(Key address) {
        return refuse(List.of(RuleDecision.barred(address, Outcome.BLOCKED, Reading.FOREVER_MILLIS)));
    }

    /** Whether an operator has any ban in force. Until then, nobody need work out who is calling. */
    public boolean mayBeBanned() {
        return engine.enabled() && policy.hasBans(engine.clock());
    }

    /** Refuses the call if an operator has banned this key, or a block around the address. */
    public CompletableFuture<?> refuseIfBanned(Key key, @Nullable Address address) {
        return refuseIfBanned(key, null, address);
    }

    /** Charges one stage's rules, all or none. May wait for a turn. */
    public CompletableFuture<?> admit(List<RuleCharge> stage) {
        if (hasEnded() && refusal() == null) {
            return admitLate(stage);
        } else if (deposits != null
                && stage.stream()
                        .anyMatch(charge -> Objects.requireNonNull(deposits)
                                .containsKey(charge.rule().id()))) {
            return returnDeposits(
                            stage.stream().map(charge -> charge.rule().id()).toList())
                    .thenCompose(returned -> admit(stage));
        }
        List<RuleCharge> due = stage;
        for (int i = 0; i < stage.size(); i++) {
            RuleCharge charge = stage.get(i);
            Rule rule = charge.rule();
            boolean applies = applies(rule) && Engine.indexOf(rule, stage) == i && !givesWay(charge, stage);
            if (applies && mayBeBanned() && policy.holdsBans(rule)) {
                CompletableFuture<?> banned = refuseIfBanned(charge.key(), rule, null);
                if (refusal() != null) {
                    return banned;
                }
            }
            applies = applies && !isWaived(charge);
            if (applies && rule.shadow()) {
                shadows().add(charge, billFor(List.of(charge)), true, origin.get());
            }
            if (!applies || rule.shadow()) {
                due = new ArrayList<>(due);
                due.remove(i - (stage.size() - due.size()));
            }
        }
        if (due.isEmpty()) {
            return Waiter.DONE;
        }
        CompletableFuture<List<RuleDecision>> taken = Turn.isNeeded(engine, due)
                ? new Turn(engine, due, billFor(due), deadline).take()
                : engine.decide(Operation.TAKE, due, billFor(due), deadline, 0);
        return taken.isDone() ? adopt(Waiter.join(taken)) : taken.thenCompose(this::adopt);
    }

    /** Charges as {@link #admit} does, but a later stage that admits the same rule takes this charge's place. */
    public CompletableFuture<?> admitOnDeposit(RuleCharge charge) {
        Rule rule = charge.rule();
        if (!applies(rule) || isWaived(charge)) {
            return Waiter.DONE;
        } else if (rule.shadow()) {
            shadows().add(charge, null, false, origin.get());
            return Waiter.DONE;
        }
        Supplier<CompletableFuture<Long>> callsThatFit =
                () -> engine.decide(Operation.PEEK, List.of(charge), null, deadline, 0)
                        .thenApply(seen -> seen.get(0).remaining() / Math.max(1, charge.cost()));
        return engine.deposits()
                .enter(charge, callsThatFit, waiter())
                .thenCompose(settled -> Waiter.DONE
                        .thenCompose(entered -> admit(List.of(charge)))
                        .whenComplete((admitted, failure) -> {
                            if (hasPaid(rule) && !hasEnded()) {
                                deposits = deposits != null ? deposits : new HashMap<>();
                                deposits.put(rule.id(), settled);
                            } else {
                                settled.run();
                            }
                        }));
    }

    /** The rule's condition has ruled the call out, so what it took on deposit goes back. */
    CompletableFuture<?> passBy(Rule rule) {
        if (shadows != null && !acting) {
            shadows.drop(charge -> charge.rule().id().equals(rule.id()));
        }
        return deposits == null ? Waiter.DONE : returnDeposits(List.of(rule.id()));
    }

    /**
     * The caller can be known from now on. If their plan is exempt, what they were charged before that is refunded, and
     * later stages pass them by. That is asked only when there is a charge to waive.
     */
    public CompletableFuture<?> waiveIf(BooleanSupplier callerIsExempt) {
        exempt = callerIsExempt;
        if (shadows != null) {
            shadows.drop(this::isWaived);
        }
        return refusal() != null
                ? Waiter.DONE
                : takeBack(notActedOn().stream()
                        .filter(pass -> isWaived(pass.charge()))
                        .toList());
    }

    /** The application has acted on the call, so what it has been charged so far is no longer a refusal's to refund. */
    public void commit() {
        acting = true;
        committed = passed.size();
    }

    /** Lets the request give back this call's months, if it is not served. */
    public void refundableByOuter() {
        for (int i = 0; outer != null && i < passed.size(); i++) {
            outer.inner().passed(passed.get(i));
        }
    }

    public CompletableFuture<?> end(Ending how) {
        return waiter().resume(end(how, true));
    }

    /** As {@link #end}, on a thread that is not ours to block: refunds are sent, and not waited for. */
    @SuppressWarnings("FutureReturnValueIgnored")
    public void endWithoutWaiting(Ending how) {
        end(how, true);
    }

    /** For code that asks first and works afterwards: everything stays charged, and its permits are its own to release. */
    CompletableFuture<?> handOver() {
        return waiter().resume(end(Ending.UNCLEAR, false));
    }

    /** Ends a reservation whose {@link #passes} have been corrected to this cost. Shadow rules are charged the same. */
    void endAt(long actualCost) {
        if (shadows != null) {
            shadows.settleAt(actualCost);
        }
        Waiter.join(handOver());
    }

    List<RuleDecision> passes() {
        return passed;
    }

    /** What {@link #admit} would decide for this caller's one charge, with nothing spent or reported. */
    CompletableFuture<RuleDecision> peek(Key caller, RuleCharge charge) {
        long banned = !mayBeBanned()
                ? 0
                : Math.max(bannedMillis(caller, null, null), bannedMillis(charge.key(), charge.rule(), null));
        if (banned > 0) {
            return CompletableFuture.completedFuture(RuleDecision.barred(caller, Outcome.BANNED, banned));
        }
        return engine.enabled() && charge.rule().enabled() && !charge.rule().shadow()
                ? new Turn(engine, List.of(charge), null, deadline).peek().thenApply(decisions -> decisions.get(0))
                : CompletableFuture.completedFuture(RuleDecision.unlimited(charge));
    }

    /** A call inside this one has been refused, which may be what it ends in. */
    void noteRefusal() {
        outermost().inner().sawRefusal = true;
    }

    Waiter waiter() {
        return deadline.waiter();
    }

    synchronized InnerCalls inner() {
        InnerCalls calls = Objects.requireNonNullElseGet(inner, InnerCalls::new);
        inner = calls;
        return calls;
    }

    private CompletableFuture<Void> adopt(List<RuleDecision> decisions) {
        for (int i = 0; i < decisions.size(); i++) {
            if (!decisions.get(i).allowed()) {
                return refuse(decisions);
            }
        }
        passed = passed.isEmpty()
                ? decisions
                : Stream.concat(passed.stream(), decisions.stream()).toList();
        decision = RuleDecision.fold(passed);
        return Waiter.DONE;
    }

    /** Refuses the call for a reason that is no rule's, and refunds its earlier stages. No observer hears of it. */
    public CompletableFuture<Void> turnAway(Decision refusal) {
        CompletableFuture<?> refunded = takeBack(notActedOn());
        decision = refusal;
        if (outer != null) {
            noteRefusal();
        }
        if (!acting && ENDING.compareAndSet(this, null, Ending.FAILURE) && shadows != null) {
            shadows.drop(all -> true);
        }
        return refunded.thenRun(this::closeDeposits);
    }

    private CompletableFuture<Void> refuse(List<RuleDecision> decisions) {
        Decision refusal = RuleDecision.fold(decisions);
        return turnAway(refusal).thenRun(() -> {
            Observer observer = engine.observer();
            Origin from = origin.get();
            observer.called(refusal.outcome(), 0);
            for (RuleDecision each : decisions) {
                if (!each.allowed()) {
                    observer.decided(each);
                    observer.refused(each, from);
                }
            }
        });
    }

    private CompletableFuture<?> end(Ending how, boolean releasing) {
        // The thread that sends a reply's last byte, or cancels a subscription, may race the one that ends the call.
        if (!ENDING.compareAndSet(this, null, how)) {
            return Waiter.DONE;
        }

        boolean unserved = how == Ending.SERVER_ERROR
                || refusal() != null
                || (how.isFailure() && outermost().sawRefusal());
        CompletableFuture<?> corrected = unserved || mayGiveBack() ? correct(how, unserved, releasing) : Waiter.DONE;
        if (refusal() == null && hasMetRules()) {
            engine.observer()
                    .called(
                            Outcome.ALLOWED,
                            releasing || passed.isEmpty()
                                    ? 0
                                    : Hold.of(passed.get(0)).takenAtMillis());
        }
        for (int i = 0; i < passed.size(); i++) {
            engine.observer().decided(passed.get(i));
        }
        if (shadows != null) {
            shadows.end(how, pass -> Hold.of(pass).end(pass.charge().rule(), how, unserved, true));
        }
        return deposits == null ? corrected : corrected.thenRun(this::closeDeposits);
    }

    private CompletableFuture<?> correct(Ending how, boolean unserved, boolean releasing) {
        List<Charge> corrections = new ArrayList<>();
        passed.forEach(
                pass -> corrections.addAll(Hold.of(pass).end(pass.charge().rule(), how, unserved, releasing)));
        if (unserved && inner != null) {
            corrections.addAll(inner().refundMonths());
        }
        return engine.adjust(corrections, deadline);
    }

    /** Nobody would end this admission again, so a late stage is a call of its own that is over at once. */
    private CompletableFuture<?> admitLate(List<RuleCharge> stage) {
        Admission late = new Admission(engine, policy, waiter(), origin).within(this);
        return late.admit(
                        stage.stream().filter(charge -> !hasPaid(charge.rule())).toList())
                .thenCompose(admitted -> late.end(Ending.UNCLEAR))
                .thenRun(() -> decision = late.refusal() != null ? late.refusal() : decision);
    }

    private CompletableFuture<?> returnDeposits(List<String> ruleIds) {
        Map<String, Runnable> held = Objects.requireNonNull(deposits);
        List<String> replaced = ruleIds.stream().filter(held::containsKey).toList();
        CompletableFuture<?> refunded = takeBack(passed.stream()
                .filter(pass -> replaced.contains(pass.charge().rule().id()))
                .toList());
        List<Runnable> settled = replaced.stream()
                .flatMap(id -> Stream.ofNullable(held.remove(id)))
                .toList();
        return refunded.thenRun(() -> settled.forEach(Runnable::run));
    }

    private void closeDeposits() {
        if (deposits != null) {
            deposits.values().forEach(Runnable::run);
            deposits.clear();
        }
    }

    /** Refunds these passes, as if the call had never met their rules. */
    private CompletableFuture<?> takeBack(List<RuleDecision> passes) {
        if (passes.isEmpty()) {
            return Waiter.DONE;
        }
        committed -=
                (int) passed.stream().limit(committed).filter(passes::contains).count();
        passed = passed.stream().filter(pass -> !passes.contains(pass)).toList();
        decision = passed.isEmpty() ? null : RuleDecision.fold(passed);
        return waiter().resume(engine.refund(passes, deadline));
    }

    private CompletableFuture<?> refuseIfBanned(Key key, @Nullable Rule rule, @Nullable Address address) {
        long millis = refusal() == null && engine.enabled() ? bannedMillis(key, rule, address) : 0;
        return millis > 0 ? refuse(List.of(RuleDecision.barred(key, Outcome.BANNED, millis))) : Waiter.DONE;
    }

    private long bannedMillis(Key key, @Nullable Rule rule, @Nullable Address address) {
        return policy.bannedMillis(key.digest(), rule, address, engine.clock());
    }

    private boolean applies(Rule rule) {
        return !hasPaid(rule) && engine.enabled() && rule.enabled() && refusal() == null;
    }

    /** A caller who may be a customer is spared a rule for guests, provided that another rule limits them. */
    private boolean givesWay(RuleCharge charge, List<RuleCharge> stage) {
        if (!charge.mayMistakeCustomerForGuest()) {
            return false;
        }
        Predicate<RuleCharge> limitsThem = other -> !other.rule().condition().isForGuests()
                && other.rule().enabled()
                && !other.rule().shadow()
                && other.rule().count() == Rule.Count.ALL
                && other.cost() > 0
                && other.limits().capacity() < Long.MAX_VALUE
                && (other.key().equals(charge.key())
                        || other.rule().reads(KeyPart.Source.CLIENT)
                        || other.rule().reads(KeyPart.Source.ACCOUNT));
        return anyPassed(limitsThem) || stage.stream().anyMatch(limitsThem);
    }

    private boolean isWaived(RuleCharge charge) {
        return policy.mode() == Mode.OFF || (exempt != null && charge.rule().isWaivable() && exempt.getAsBoolean());
    }

    private boolean anyPassed(Predicate<RuleCharge> test) {
        for (int i = 0; i < passed.size(); i++) {
            if (test.test(passed.get(i).charge())) {
                return true;
            }
        }
        return false;
    }

    private List<RuleDecision> notActedOn() {
        return passed.subList(committed, passed.size());
    }

    private @Nullable Bill billFor(List<RuleCharge> due) {
        for (int i = 0; i < due.size(); i++) {
            if (due.get(i).rule().sharesAllowance()) {
                return outermost().inner().bill;
            }
        }
        return null;
    }

    private boolean sawRefusal() {
        InnerCalls calls = inner;
        return refusal() != null || (calls != null && calls.sawRefusal);
    }

    private Admission outermost() {
        return outer != null ? outer : this;
    }

    private Shadows shadows() {
        shadows = shadows != null ? shadows : new Shadows(engine);
        return shadows;
    }
}
