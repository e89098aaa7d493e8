package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** One call's shadow rules. They are asked when the call ends, and never hold it up. */
final class Shadows {
    private static final Waiter NOBODY_WAITS = Waiter.resumingOn(Runnable::run, new CompletableFuture<>());

    private final Engine engine;
    private final List<Shadow> rules = new ArrayList<>(1);
    // Taken early: when a shadow rule answers, the request may be gone.
    private Origin origin = Origin.UNKNOWN;
    private @Nullable Long actualCost;

    /** One with permits has to hold one while the call runs, so it has been asked at once. */
    private record Shadow(
            RuleCharge charge,
            @Nullable Bill bill,
            @Nullable CompletableFuture<RuleDecision> asked) {}

    Shadows(Engine engine) {
        this.engine = engine;
    }

    boolean isEmpty() {
        return rules.isEmpty();
    }

    boolean holdPermits() {
        return rules.stream().anyMatch(shadow -> shadow.asked != null);
    }

    /** In place of an earlier charge under the same rule. */
    void add(RuleCharge charge, @Nullable Bill bill, boolean mayTakePermit, Origin from) {
        drop(earlier -> earlier.rule().id().equals(charge.rule().id()));
        origin = from;
        rules.add(new Shadow(
                charge,
                bill,
                mayTakePermit && charge.limits().hasPermits() ? ask(Operation.TAKE, charge, bill) : null));
    }

    /** Forgets these rules, and gives back what they took. */
    void drop(Predicate<RuleCharge> which) {
        for (Shadow shadow : List.copyOf(rules)) {
            if (which.test(shadow.charge) && rules.remove(shadow) && shadow.asked != null) {
                end(shadow.asked, pass -> Hold.of(pass).refund(), unreported -> {});
            }
        }
    }

    /** The rules are asked about the estimate, and then charged this. */
    void settleAt(long cost) {
        actualCost = cost;
    }

    /** Reports what each rule would have said. It says nothing where the store failed. */
    void end(Ending ending, Function<RuleDecision, List<Charge>> unlessSettled) {
        Long cost = actualCost;
        Function<RuleDecision, List<Charge>> corrections =
                cost == null ? unlessSettled : pass -> Hold.of(pass).close(cost);
        AtomicBoolean wouldRefuse = new AtomicBoolean();
        Observer observer = engine.observer();
        for (Shadow shadow : rules) {
            Operation operation = ending.countsFor(shadow.charge.rule()) ? Operation.TAKE : Operation.PEEK;
            end(shadow.asked != null ? shadow.asked : ask(operation, shadow.charge, shadow.bill), corrections, real -> {
                RuleDecision shown = real.allowed() ? real : real.as(Outcome.WOULD_REFUSE, 0);
                observer.decided(shown);
                if (!real.allowed()) {
                    observer.refused(shown, origin);
                    if (!wouldRefuse.getAndSet(true)) {
                        observer.called(Outcome.WOULD_REFUSE, 0);
                    }
                }
            });
        }
    }

    private CompletableFuture<RuleDecision> ask(Operation operation, RuleCharge charge, @Nullable Bill bill) {
        return engine.decide(operation, List.of(charge), bill, new StoreDeadline(NOBODY_WAITS), 0)
                .thenApply(decisions -> decisions.get(0));
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a shadow rule.
    private void end(
            CompletableFuture<RuleDecision> asked,
            Function<RuleDecision, List<Charge>> corrections,
            Consumer<RuleDecision> report) {
        asked.thenAccept(real -> {
            if (real.ledger() != null) {
                engine.adjust(corrections.apply(real), new StoreDeadline());
            }
            if (!real.degraded()) {
                engine.shadows().execute(() -> report.accept(real));
            }
        });
    }
}
