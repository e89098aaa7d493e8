package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.key.Address;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Mode;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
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
 * <p>The steps follow one another, possibly on different threads.
 */
public final class Admission {

    // Outside a request, nothing else tells a limited call that it runs inside another.
    private static final ThreadLocal<@Nullable Admission> WORKING = new ThreadLocal<>();

    private final Engine engine;
    private final Policy policy;
    private final Clock clock;
    private final StoreDeadline deadline = new StoreDeadline();
    private final List<RuleDecision> passed = new ArrayList<>(2);
    // By rule id: the passes that a later stage may replace, each with the way to tell Deposits that it is settled.
    private final Map<String, Runnable> deposits = new HashMap<>();
    // Shadow rules, which are charged at the end.
    private final List<RuleCharge> deferred = new ArrayList<>(0);
    // A shadow rule with permits has to hold one while the call runs, so it is asked at once.
    private final Map<String, CompletableFuture<RuleDecision>> askedShadows = new HashMap<>();
    private Supplier<Origin> origin = () -> Origin.UNKNOWN;
    // Taken early: when a shadow rule answers, the request may be gone.
    private Origin originOfShadows = Origin.UNKNOWN;
    private Bill bill = new Bill();
    private boolean inner;
    private int committed;
    private BooleanSupplier exempt = () -> false;
    private BooleanSupplier callerHasLeft = () -> false;
    private volatile Phase phase = Phase.CHECKING;
    private volatile @Nullable Decision decision;

    private enum Phase {
        CHECKING,
        ACTING,
        ENDED
    }

    Admission(Engine engine, Policy policy, Clock clock) {
        this.engine = engine;
        this.policy = policy;
        this.clock = clock;
    }

    /** Says where the call came from. That is worked out only for a refusal or a shadow rule, on the thread of that step. */
    public Admission from(Supplier<Origin> origin) {
        this.origin = origin;
        return this;
    }

    /** Makes this call a part of its request's, or else of the limited call that this thread is in, if there is one. */
    public Admission within(@Nullable CurrentRequest request) {
        Admission outer = request == null ? null : request.enclosing();
        outer = outer != null ? outer : WORKING.get();
        if (outer != null) {
            bill = outer.bill;
            inner = true;
        }
        return this;
    }

    /** Does the work of a call that has been admitted, and ends the call with it. Gives what to return in its place. */
    public <E extends Throwable> @Nullable Object around(Work<E> work) throws E {
        Admission outer = WORKING.get();
        WORKING.set(this);
        Object result;
        try {
            result = work.run();
        } catch (Throwable failure) {
            end(Ending.FAILURE);
            throw failure;
        } finally {
            WORKING.set(outer);
        }
        return endAfter(result);
    }

    /** What a limited call does. */
    public interface Work<E extends Throwable> {
        @Nullable
        Object run() throws E;
    }

    /** A call that waits for its turn asks this now and then, and gives back all that it took once it is true. */
    public Admission abandonedIf(BooleanSupplier callerHasLeft) {
        this.callerHasLeft = callerHasLeft;
        return this;
    }

    public boolean hasEnded() {
        return phase == Phase.ENDED;
    }

    /** Whether the call has passed this rule, and paid for it. */
    public boolean hasPaid(Rule rule) {
        for (RuleDecision pass : passed) {
            if (pass.charge().rule().id().equals(rule.id())) {
                return true;
            }
        }
        return false;
    }

    public boolean holdsPermits() {
        return !askedShadows.isEmpty()
                || passed.stream().anyMatch(pass -> pass.charge().limits().hasPermits());
    }

    /** Whether the end may give back a permit or a token, which the caller's next call could need. */
    public boolean mayGiveBack() {
        for (RuleDecision pass : passed) {
            if (pass.charge().limits().hasPermits() || pass.charge().rule().count() != Rule.Count.ALL) {
                return true;
            }
        }
        return false;
    }

    /** The most restrictive decision so far; null if no rule has had a say. */
    public @Nullable Decision decision() {
        return decision;
    }

    /** Null unless the call has been refused. A refusal is final: later steps charge nothing. */
    public @Nullable Decision refusal() {
        Decision latest = decision;
        return latest == null || latest.allowed() ? null : latest;
    }

    /** Refuses a call from a blocked address. */
    public void block(Key address) {
        refuse(List.of(RuleDecision.barred(address, Outcome.BLOCKED, Reading.FOREVER_MILLIS)));
    }

    /** Refuses the call if an operator has banned this key, which is worked out only if there are bans. */
    public void refuseIfBanned(Supplier<Key> key) {
        if (policy.hasBans(clock) && refusal() == null) {
            refuseIfBanned(key.get(), null);
        }
    }

    /** Refuses the call if an operator has banned a block around its address, which is worked out only if there are any. */
    public void refuseIfNetworkIsBanned(Supplier<Address> address, Supplier<Key> key) {
        if (engine.enabled() && !policy.networkBans().isEmpty()) {
            policy.networkBan(address.get())
                    .map(ban -> ban.getValue() - clock.millis())
                    .filter(millis -> millis > 0)
                    .ifPresent(millis -> refuse(List.of(RuleDecision.barred(key.get(), Outcome.BANNED, millis))));
        }
    }

    /** Charges one stage's rules, all or none. May wait for a turn. */
    public void admit(List<RuleCharge> stage) {
        if (hasEnded() && refusal() == null) {
            // Nobody would end this admission again, so a late stage is a call of its own that is over at once.
            Admission late = engine.open(policy).from(origin);
            late.bill = bill;
            late.inner = true;
            late.admit(stage.stream().filter(charge -> !hasPaid(charge.rule())).toList());
            late.end(Ending.UNCLEAR);
            decision = late.refusal() != null ? late.refusal() : decision;
            return;
        }
        if (!deposits.isEmpty()) {
            stage.forEach(charge -> returnDeposit(charge.rule()));
        }
        List<RuleCharge> due = new ArrayList<>(stage.size());
        for (RuleCharge charge : stage) {
            Rule rule = charge.rule();
            if (!applies(rule) || Engine.indexOf(rule, due) >= 0) {
                continue;
            }
            deferred.removeIf(earlier -> earlier.rule().id().equals(rule.id()));
            if (policy.holdsBans(rule)) {
                refuseIfBanned(charge.key(), rule);
            }
            if (isWaived(charge) || refusal() != null) {
                continue;
            }
            if (rule.shadow()) {
                defer(charge);
                if (charge.limits().hasPermits()) {
                    askedShadows.computeIfAbsent(rule.id(), id -> engine.askShadow(charge, bill, true));
                }
            } else {
                due.add(charge);
            }
        }
        if (due.isEmpty() || refusal() != null) {
            return;
        }
        List<RuleDecision> decisions = engine.gate().take(due, bill, deadline, callerHasLeft);
        for (RuleDecision each : decisions) {
            if (!each.allowed()) {
                refuse(decisions);
                return;
            }
        }
        decisions.forEach(passed::add);
        decision = CombinedDecision.of(passed);
    }

    /** Charges as {@link #admit} does, but a later stage that admits the same rule takes this charge's place. */
    public void admitOnDeposit(RuleCharge charge) {
        Rule rule = charge.rule();
        if (!applies(rule) || isWaived(charge)) {
            return;
        }
        if (rule.shadow()) {
            defer(charge);
            return;
        }
        Runnable settled = engine.deposits()
                .enter(charge, () -> engine.peek(charge, deadline).remaining() / Math.max(1, charge.cost()));
        try {
            admit(List.of(charge));
        } finally {
            if (hasPaid(rule) && !hasEnded()) {
                deposits.put(rule.id(), settled);
            } else {
                settled.run();
            }
        }
    }

    /**
     * The caller can be known from now on. If their plan is exempt, what they were charged before that is refunded, and
     * later stages pass them by. That is asked only when there is a charge to waive.
     */
    public void waiveIf(BooleanSupplier callerIsExempt) {
        exempt = callerIsExempt;
        for (RuleCharge charge : deferred.stream().filter(this::isWaived).toList()) {
            deferred.remove(charge);
            Optional.ofNullable(askedShadows.remove(charge.rule().id()))
                    .ifPresent(asked -> engine.endShadow(asked, RuleDecision::refund, unreported -> {}));
        }
        List<RuleDecision> notActedOn = passed.subList(committed, passed.size());
        List<RuleDecision> waived =
                notActedOn.stream().filter(pass -> isWaived(pass.charge())).toList();
        if (!waived.isEmpty() && refusal() == null) {
            engine.refund(waived, deadline);
            notActedOn.removeAll(waived);
            decision = passed.isEmpty() ? null : CombinedDecision.of(passed);
        }
    }

    /** The application has acted on the call, so what it has been charged so far is no longer a refusal's to refund. */
    public synchronized void commit() {
        if (phase != Phase.ENDED) {
            phase = Phase.ACTING;
            committed = passed.size();
        }
    }

    /** A method's month goes back if its request is not served. A global one stands for a provider's, which was used. */
    public void refundableByRequest() {
        if (inner) {
            passed.stream()
                    .filter(pass -> pass.holdsMonth() && !pass.key().isShared())
                    .forEach(bill::addInner);
        }
    }

    public void end(Ending ending) {
        end(ending, RuleDecision::keepAndRelease);
    }

    /**
     * Ends a call that has returned this: at once, or for a {@link CompletionStage} when that completes. Gives what to
     * return in its place.
     */
    @SuppressWarnings({"FutureReturnValueIgnored", "unchecked"}) // One future stands for the other.
    private @Nullable Object endAfter(@Nullable Object result) {
        if (!(result instanceof CompletionStage<?> stage)) {
            end(Ending.SUCCESS);
            return result;
        }
        // A future tells its latest dependant first, so the caller would call again before this call had ended.
        CompletableFuture<@Nullable Object> afterEnd = new CompletableFuture<>();
        // A caller may need the application's own subclass, but cannot name one of the JDK's.
        boolean replaced = mayGiveBack()
                && result instanceof CompletableFuture
                && result.getClass().getName().matches("(java|jdk)\\..*");
        stage.whenComplete((value, failure) -> {
            try {
                Ending ending = failure == null ? Ending.SUCCESS : Ending.FAILURE;
                if (replaced && !Threads.isEventLoop()) {
                    end(ending);
                } else {
                    endWithoutWaiting(ending);
                }
            } finally {
                complete(afterEnd, value, failure);
            }
        });
        if (!replaced) {
            return result;
        }
        afterEnd.whenComplete(
                (value, failure) -> complete((CompletableFuture<@Nullable Object>) stage, value, failure));
        return afterEnd;
    }

    private static void complete(
            CompletableFuture<@Nullable Object> future, @Nullable Object value, @Nullable Throwable failure) {
        if (failure == null) {
            future.complete(value);
        } else if (failure instanceof CancellationException) {
            future.cancel(true);
        } else {
            future.completeExceptionally(failure);
        }
    }

    /** For code that asks first and works afterwards: everything stays charged, and its permits are its own to release. */
    void handOver() {
        end(Ending.UNCLEAR, RuleDecision::keep);
    }

    private void end(Ending ending, Function<RuleDecision, List<Charge>> ifCounted) {
        // The thread that sends a reply's last byte, or cancels a subscription, may race the one that ends the call.
        synchronized (this) {
            if (phase == Phase.ENDED) {
                return;
            }
            phase = Phase.ENDED;
        }
        boolean unserved = ending == Ending.SERVER_ERROR
                || refusal() != null
                || (bill.sawRefusal() && (ending == Ending.FAILURE || ending == Ending.NEITHER));
        List<Charge> corrections = new ArrayList<>(0);
        for (RuleDecision pass : passed) {
            corrections.addAll(corrections(pass, ending, unserved, ifCounted));
        }
        if (unserved && !inner) {
            bill.inner().forEach(pass -> corrections.addAll(pass.refundMonths()));
        }
        engine.adjust(corrections, deadline);
        closeDeposits();
        if (refusal() == null && !(passed.isEmpty() && deferred.isEmpty())) {
            engine.reports().allowed();
        }
        passed.forEach(engine.reports()::decided);
        Consumer<RuleDecision> shadows = null;
        for (RuleCharge charge : deferred) {
            boolean counts = ending.countsFor(charge.rule());
            CompletableFuture<RuleDecision> asked =
                    askedShadows.get(charge.rule().id());
            shadows = shadows != null ? shadows : engine.reports().ofShadows(originOfShadows);
            engine.endShadow(
                    asked != null ? asked : engine.askShadow(charge, bill, counts),
                    real -> corrections(real, ending, unserved, RuleDecision::keepAndRelease),
                    shadows);
        }
    }

    private static List<Charge> corrections(
            RuleDecision pass, Ending ending, boolean unserved, Function<RuleDecision, List<Charge>> ifCounted) {
        if (!ending.countsFor(pass.charge().rule())) {
            return pass.refund();
        }
        List<Charge> kept = ifCounted.apply(pass);
        return unserved
                ? Stream.concat(kept.stream(), pass.refundMonths().stream()).toList()
                : kept;
    }

    /** As {@link #end}, on a thread that is not ours to block: refunds are sent, and not waited for. */
    public void endWithoutWaiting(Ending ending) {
        deadline.expire();
        end(ending);
    }

    /** What {@link #admit} would decide for this caller's one charge, with nothing spent or reported. */
    public Decision peek(Key caller, RuleCharge charge) {
        if (!engine.enabled()) {
            return RuleDecision.unlimited(charge);
        }
        long banned = Math.max(
                policy.bannedMillis(caller.digest(), null, clock),
                policy.bannedMillis(charge.key().digest(), charge.rule(), clock));
        if (banned > 0) {
            return RuleDecision.barred(caller, Outcome.BANNED, banned);
        }
        return charge.rule().enabled() && !charge.rule().shadow()
                ? engine.gate().peek(charge, deadline)
                : RuleDecision.unlimited(charge);
    }

    private boolean isWaived(RuleCharge charge) {
        return policy.mode() == Mode.OFF || (charge.rule().isWaivable() && exempt.getAsBoolean());
    }

    private void defer(RuleCharge charge) {
        deferred.add(charge);
        originOfShadows = origin.get();
    }

    private boolean applies(Rule rule) {
        return !hasPaid(rule) && engine.enabled() && rule.enabled() && refusal() == null;
    }

    private void returnDeposit(Rule rule) {
        Runnable settled = deposits.remove(rule.id());
        if (settled == null) {
            return;
        }
        for (int i = 0; i < passed.size(); i++) {
            if (passed.get(i).charge().rule().id().equals(rule.id())) {
                engine.refund(List.of(passed.remove(i)), deadline);
                committed -= i < committed ? 1 : 0;
                decision = passed.isEmpty() ? null : CombinedDecision.of(passed);
                break;
            }
        }
        settled.run();
    }

    private void closeDeposits() {
        deposits.values().forEach(Runnable::run);
        deposits.clear();
    }

    private void refuseIfBanned(Key key, @Nullable Rule rule) {
        long millis = engine.enabled() ? policy.bannedMillis(key.digest(), rule, clock) : 0;
        if (millis > 0) {
            refuse(List.of(RuleDecision.barred(key, Outcome.BANNED, millis)));
        }
    }

    private void refuse(List<RuleDecision> decisions) {
        Decision refusal = CombinedDecision.of(decisions);
        decision = refusal;
        bill.noteRefusal();
        List<RuleDecision> notActedOn = passed.subList(committed, passed.size());
        if (!notActedOn.isEmpty()) {
            engine.refund(notActedOn, deadline);
            notActedOn.clear();
        }
        closeDeposits();
        if (phase == Phase.CHECKING) {
            askedShadows.values().forEach(asked -> engine.endShadow(asked, RuleDecision::refund, unreported -> {}));
            phase = Phase.ENDED;
        }
        engine.reports().refused(decisions, refusal.outcome(), origin.get());
    }
}
