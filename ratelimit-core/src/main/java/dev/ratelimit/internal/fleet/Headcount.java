package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.support.FleetSize;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;

/** The number of instances, as {@link Reporter} last counted them. */
public final class Headcount implements FleetSize {

    // Down, because shares of a limit are rounded up: a sixth of 60 must be 10, and not 11.
    private static final MathContext SHARE = new MathContext(20, RoundingMode.DOWN);

    private volatile int instances = 1;
    private volatile BigDecimal share = BigDecimal.ONE;
    private volatile boolean known;

    @Override
    public int lastSeen() {
        return instances;
    }

    @Override
    public boolean isKnown() {
        return known;
    }

    /** One over the number. */
    public BigDecimal share() {
        return share;
    }

    void counted(int number, boolean sure) {
        instances = Math.max(1, number);
        share = BigDecimal.ONE.divide(BigDecimal.valueOf(instances), SHARE);
        known = sure;
    }

    void doubt() {
        known = false;
    }
}
