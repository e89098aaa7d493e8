package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.List;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/** Stands before the engine, and keeps a call from its buckets while one of its rules is paused. */
record PauseGate(Pauses pauses, Engine engine, WaitingRoom room) {

    private record Pause(RuleCharge charge, long endMillis, long millisLeft) {

        boolean isWorthWaitingFor(long waitedMillis) {
            return waitedMillis + millisLeft <= charge.rule().maxWaitMillis();
        }

        RuleDecision refusal() {
            return RuleDecision.unlimited(charge).as(Outcome.PAUSED, millisLeft);
        }
    }

    /** As {@link Engine#take}. The waits for pauses and for the turn together stay within {@code max-wait}. */
    List<RuleDecision> take(List<RuleCharge> due, Bill bill, StoreDeadline deadline, BooleanSupplier callerHasLeft) {
        long waited = 0;
        long waitedUntil = 0;
        while (true) {
            Pause pause = longest(due, waitedUntil);
            if (pause == null) {
                List<RuleDecision> decisions = engine.take(due, bill, deadline, waited, callerHasLeft);
                long delay = delayOf(decisions);
                if (delay == 0 || longest(due, waitedUntil) == null) {
                    return decisions;
                }
                // A pause began while the call waited. It takes a new turn afterwards, or all would go at once.
                engine.refund(decisions, deadline);
                waited += delay;
            } else if (pause.isWorthWaitingFor(waited)
                    && room.await(pause.charge(), pause.millisLeft(), callerHasLeft) == Outcome.ALLOWED) {
                waited += pause.millisLeft();
                waitedUntil = pause.endMillis();
            } else {
                return List.of(pause.refusal());
            }
        }
    }

    RuleDecision peek(RuleCharge due, StoreDeadline deadline) {
        Pause pause = longest(List.of(due), 0);
        return pause == null || pause.isWorthWaitingFor(0) ? engine.peek(due, deadline) : pause.refusal();
    }

    private @Nullable Pause longest(List<RuleCharge> due, long endingAfter) {
        Pause longest = null;
        for (RuleCharge charge : due) {
            long end = pauses.endMillis(charge);
            long left = end > endingAfter ? end - engine.clock().millis() : 0;
            if (left > (longest == null ? 0 : longest.millisLeft())) {
                longest = new Pause(charge, end, left);
            }
        }
        return longest;
    }

    /** How long an admitted call has waited for its turn; zero for a refused one. */
    private static long delayOf(List<RuleDecision> decisions) {
        long delay = 0;
        for (RuleDecision decision : decisions) {
            if (!decision.allowed()) {
                return 0;
            }
            delay = Math.max(delay, decision.delayMillis());
        }
        return delay;
    }
}
