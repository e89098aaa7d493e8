package dev.ratelimit;

/**
 * A bean that hears each rule's own result: a refusal at once, and a pass when the request or method ends. The rules
 * that a refused request would have passed are not reported, since they were not charged.
 *
 * <p>It is called concurrently, mostly on the caller's thread, so it should be quick. What it throws is logged and
 * changes nothing.
 */
@FunctionalInterface
public interface DecisionListener {

    /** Receives one rule's result. */
    void onDecision(Decision decision);

    /** Hears that {@link Decision#settle} has corrected the cost of one rule's pass. */
    default void onSettled(Decision decision, long actualCost) {}
}
