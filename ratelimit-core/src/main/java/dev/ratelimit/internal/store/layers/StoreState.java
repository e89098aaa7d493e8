package dev.ratelimit.internal.store.layers;

/** How the shared store is doing, as the circuit breaker sees it. */
public enum StoreState {
    CONNECTING,
    UP,
    /** Some calls fail, as when one Cluster master is lost or one rule's keys are denied. The others go on. */
    PARTIAL,
    /** It answers too late, or this JVM reads too late. Calls are held back, in case they were the cause. */
    OVERLOADED,
    DOWN;

    /** Whether the breaker is open, so that requests are decided without the store. */
    public boolean isOpen() {
        return this != UP && this != PARTIAL;
    }
}
