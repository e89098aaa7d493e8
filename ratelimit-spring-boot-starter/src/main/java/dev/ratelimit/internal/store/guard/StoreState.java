package dev.ratelimit.internal.store.guard;

/** How the shared store is doing, as the circuit breaker sees it. */
public enum StoreState {
    CONNECTING,
    UP,
    /** Some keys fail, as when one Cluster master is lost. Every call is still tried. */
    PARTIAL,
    /** It answers, but too late. Calls are held back for a moment, to see whether they were the cause. */
    OVERLOADED,
    DOWN;

    /** Whether the breaker is open, so that requests are decided without the store. */
    public boolean isOpen() {
        return this != UP && this != PARTIAL;
    }
}
