package dev.ratelimit.internal.support;

/** How many instances share the store. Asking costs a volatile read, so a request may. */
public interface FleetSize {

    /** The number when Redis last answered, this instance included. It is 1 until then, and stays put in an outage. */
    int lastSeen();

    /**
     * False while {@link #lastSeen} may be too low: in this instance's first seconds, just after Redis has lost its
     * data, while Redis cannot be asked, and always without Redis or with {@code fleet.enabled} false.
     */
    boolean isKnown();
}
