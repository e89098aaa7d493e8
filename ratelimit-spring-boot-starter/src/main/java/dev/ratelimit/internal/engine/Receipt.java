package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.rule.Algorithm;
import dev.ratelimit.internal.rule.Limit;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.guard.Budget;
import java.util.ArrayList;
import java.util.List;

/** Tokens that were taken, and the one chance to correct that. */
final class Receipt {

    private final Buckets buckets;
    private final RuleResult result;
    private final boolean shared;
    private final long takenAtMillis;
    private boolean corrected;

    /** The tokens came from the shared store if {@code shared}, and otherwise from this instance's buckets. */
    Receipt(Buckets buckets, RuleResult result, boolean shared, long takenAtMillis) {
        this.buckets = buckets;
        this.result = result;
        this.shared = shared;
        this.takenAtMillis = takenAtMillis;
    }

    boolean shared() {
        return shared;
    }

    long takenAtMillis() {
        return takenAtMillis;
    }

    void settle(long actualCost) {
        buckets.correct(List.of(this), actualCost, new Budget());
    }

    /** The charges that turn what was taken into the actual cost. Empty after the first call. */
    synchronized List<Charge> correction(long actualCost, long nowMillis) {
        List<Charge> corrections = new ArrayList<>();
        for (int i = 0; !corrected && i < result.charges().size(); i++) {
            Charge charge = result.charges().get(i);
            Limit limit = charge.spec().limit();
            long most = charge.spec().algorithm() == Algorithm.SLIDING_LOG ? limit.capacity() : limit.largestDebt();
            long tokens = Math.min(actualCost - charge.tokens(), most);
            // Once the bucket would have been full again, a refund would pay for somebody else's call.
            boolean lapsed =
                    nowMillis - takenAtMillis >= result.readings().get(i).resetMillis();
            if (tokens > 0 || (tokens < 0 && !lapsed)) {
                corrections.add(new Charge(charge.owner(), charge.spec(), tokens));
            }
        }
        corrected = true;
        return corrections;
    }
}
