package dev.ratelimit.internal.engine;

import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.internal.model.RuleCharge;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;

/** Tells the observers what one admission came to. */
final class Reports {

    private final List<Observer> observers;

    Reports(List<Observer> observers) {
        this.observers = observers;
    }

    /** A call that met a rule has ended, and none refused it. */
    void allowed() {
        for (Observer observer : observers) {
            observer.called(Outcome.ALLOWED);
        }
    }

    /** One stage's decisions, of which at least one is a refusal. */
    void refused(List<RuleDecision> decisions, Outcome outcome, Origin origin) {
        observers.forEach(observer -> observer.called(outcome));
        for (RuleDecision each : decisions) {
            if (!each.allowed()) {
                refusal(each, origin);
            }
        }
    }

    /** Takes the decisions of one call's shadow rules, on any thread. */
    Consumer<RuleDecision> ofShadows(Origin origin) {
        AtomicBoolean wouldRefuse = new AtomicBoolean();
        return real -> {
            if (real.allowed()) {
                decided(real);
                return;
            }
            refusal(real.as(Outcome.WOULD_REFUSE, 0), origin);
            if (!wouldRefuse.getAndSet(true)) {
                observers.forEach(observer -> observer.called(Outcome.WOULD_REFUSE));
            }
        };
    }

    void estimating(RuleCharge charge) {
        for (Observer observer : observers) {
            observer.estimating(charge);
        }
    }

    void decided(RuleDecision decision) {
        for (Observer observer : observers) {
            observer.decided(decision);
        }
    }

    void settled(RuleDecision decision, long actualCost) {
        observers.forEach(observer -> observer.settled(decision, actualCost));
    }

    private void refusal(RuleDecision decision, Origin origin) {
        decided(decision);
        observers.forEach(observer -> observer.refused(decision, origin));
    }
}
