package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.RuleCharge;
import java.util.List;

/** Hears each rule's decision: a refusal at once, and a pass when its call ends. It must be quick, and never throw. */
@FunctionalInterface
public interface Observer {

    void decided(RuleDecision decision);

    /** Hears a refusal, or a shadow rule's, once more with its origin. */
    default void refused(RuleDecision decision, Origin origin) {}

    /**
     * Hears how a whole request or call was answered, however many rules it met, and before their decisions. One that was allowed is heard a second
     * time, as {@code WOULD_REFUSE}, if any shadow rule would have refused it.
     *
     * @param nowMillis the time, if the call has only just been charged and so knows it; otherwise zero
     */
    default void called(Outcome outcome, long nowMillis) {}

    /** Code is about to take a cost that it may settle later. */
    default void estimating(RuleCharge charge) {}

    /** That code has been refused, by this rule or another. */
    default void notTaken(RuleCharge charge) {}

    /** The cost of a call that was allowed has been corrected. */
    default void settled(RuleDecision decision, long actualCost) {}

    /** Every bucket has been refilled. */
    default void forget() {}

    /** Tells each of these in turn. */
    static Observer all(List<Observer> each) {
        Observer[] observers = each.toArray(Observer[]::new);
        return new Observer() {
            @Override
            public void decided(RuleDecision decision) {
                for (Observer observer : observers) {
                    observer.decided(decision);
                }
            }

            @Override
            public void called(Outcome outcome, long nowMillis) {
                for (Observer observer : observers) {
                    observer.called(outcome, nowMillis);
                }
            }

            @Override
            public void refused(RuleDecision decision, Origin origin) {
                each.forEach(observer -> observer.refused(decision, origin));
            }

            @Override
            public void estimating(RuleCharge charge) {
                each.forEach(observer -> observer.estimating(charge));
            }

            @Override
            public void notTaken(RuleCharge charge) {
                each.forEach(observer -> observer.notTaken(charge));
            }

            @Override
            public void settled(RuleDecision decision, long actualCost) {
                each.forEach(observer -> observer.settled(decision, actualCost));
            }

            @Override
            public void forget() {
                each.forEach(Observer::forget);
            }
        };
    }
}
