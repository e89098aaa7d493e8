package dev.ratelimit.internal.support;

import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/** How many instances share the store, as they were last counted. Asking costs a volatile read, so a request may. */
public final class FleetSize {

    // Down, because shares of a limit are rounded up: a sixth of 60 must be 10, and not 11.
    private static final MathContext SHARE = new MathContext(20, RoundingMode.DOWN);

    private volatile int instances = 1;
    private volatile BigDecimal share = BigDecimal.ONE;
    private volatile boolean known;

    /** This instance included. It is 1 until the store has answered, and stays put in an outage. */
    public int lastSeen() {
        return instances;
    }

    /**
     * False while {@link #lastSeen} may be too low: in this instance's first seconds, just after the store has lost its
     * data, while it cannot be asked, and always without one or with {@code fleet.enabled} false.
     */
    public boolean isKnown() {
        return known;
    }

    /** One over the number. */
    public BigDecimal share() {
        return share;
    }

    public void counted(int number, boolean sure) {
        instances = Math.max(1, number);
        share = BigDecimal.ONE.divide(BigDecimal.valueOf(instances), SHARE);
        known = sure;
    }

    public void markUnknown() {
        known = false;
    }
}
