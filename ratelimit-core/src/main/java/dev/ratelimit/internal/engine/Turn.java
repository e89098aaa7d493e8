package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One stage of a call that may have to wait: for a pause to end, for its turn, or for the lookup's word on its plan. The
 * waits for pauses and for the turn together stay within {@code max-wait}.
 */
final class Turn {

    private final Engine engine;
    private final List<RuleCharge> due;
    private final @Nullable Bill bill;
    private final StoreDeadline deadline;
    private long waitedMillis;
    private long pausesWaitedUntil;

    private record Pause(RuleCharge charge, long endMillis, long millisLeft) {}

    Turn(Engine engine, List<RuleCharge> due, @Nullable Bill bill, StoreDeadline deadline) {
        this.engine = engine;
        this.due = due;
        this.bill = bill;
        this.deadline = deadline;
    }

    /** If not, the engine's first answer is final. */
    static boolean isNeeded(Engine engine, List<RuleCharge> due) {
        for (int i = 0; i < due.size(); i++) {
            RuleCharge charge = due.get(i);
            if (charge.rule().maxWaitMillis() > 0
                    || charge.doubt() instanceof Doubt.Expired
                    || engine.pauses().endMillis(charge) > 0) {
                return true;
            }
        }
        return false;
    }

    /** Charges every rule or none. */
    CompletableFuture<List<RuleDecision>> take() {
        Pause pause = longestPause();
        return pause != null
                ? waitOut(pause)
                : decide(Operation.TAKE, due)
                        .thenCompose(this::askAgainIfPlanExpired)
                        .thenCompose(this::await);
    }

    /** What {@link #take} would decide, with nothing spent. */
    CompletableFuture<List<RuleDecision>> peek() {
        Pause pause = longestPause();
        return pause == null || isWorthWaitingFor(pause) ? decide(Operation.PEEK, due) : refusal(pause);
    }

    private CompletableFuture<List<RuleDecision>> waitOut(Pause pause) {
        if (!isWorthWaitingFor(pause)) {
            return refusal(pause);
        }
        waitedMillis += pause.millisLeft;
        pausesWaitedUntil = pause.endMillis;
        return engine.room()
                .await(pause.charge, pause.millisLeft, deadline.waiter())
                .thenCompose(outcome -> outcome == Outcome.ALLOWED ? take() : refusal(pause));
    }

    /** A call does not wait long for the lookup while the old answer lets it pass. Before it is refused, it does. */
    private CompletableFuture<List<RuleDecision>> askAgainIfPlanExpired(List<RuleDecision> decisions) {
        if (decisions.stream()
                .noneMatch(each -> !each.allowed() && each.charge().doubt() instanceof Doubt.Expired)) {
            return CompletableFuture.completedFuture(decisions);
        }
        List<CompletableFuture<RuleCharge>> renewed =
                due.stream().map(RuleCharge::renewed).toList();
        return deadline.waiter()
                .resume(CompletableFuture.allOf(renewed.toArray(CompletableFuture[]::new)))
                .thenCompose(all -> decide(
                        Operation.TAKE,
                        renewed.stream().map(CompletableFuture::join).toList()));
    }

    private CompletableFuture<List<RuleDecision>> await(List<RuleDecision> decisions) {
        RuleDecision slowest = Collections.max(decisions, Comparator.comparingLong(RuleDecision::delayMillis));
        long delay = slowest.delayMillis();
        if (delay == 0 || !decisions.stream().allMatch(RuleDecision::allowed)) {
            return CompletableFuture.completedFuture(decisions);
        }
        waitedMillis += delay;
        return engine.room().await(slowest.charge(), delay, deadline.waiter()).thenCompose(outcome -> {
            if (outcome == Outcome.ALLOWED && longestPause() == null) {
                return CompletableFuture.completedFuture(decisions);
            }
            // If a pause began while the call waited, it takes a new turn afterwards, or all would go at once.
            return deadline.waiter()
                    .resume(engine.refund(decisions, deadline))
                    .thenCompose(refunded -> outcome == Outcome.ALLOWED
                            ? take()
                            : CompletableFuture.completedFuture(List.of(slowest.as(outcome, delay))));
        });
    }

    private CompletableFuture<List<RuleDecision>> decide(Operation operation, List<RuleCharge> charges) {
        return engine.decide(operation, charges, bill, deadline, waitedMillis);
    }

    private @Nullable Pause longestPause() {
        Pause longest = null;
        for (RuleCharge charge : due) {
            long end = engine.pauses().endMillis(charge);
            long left = end > pausesWaitedUntil ? end - engine.clock().millis() : 0;
            if (left > (longest == null ? 0 : longest.millisLeft)) {
                longest = new Pause(charge, end, left);
            }
        }
        return longest;
    }

    private boolean isWorthWaitingFor(Pause pause) {
        return waitedMillis + pause.millisLeft <= pause.charge.rule().maxWaitMillis();
    }

    private static CompletableFuture<List<RuleDecision>> refusal(Pause pause) {
        return CompletableFuture.completedFuture(
                List.of(RuleDecision.uncounted(pause.charge, Outcome.PAUSED, pause.millisLeft, null)));
    }
}
