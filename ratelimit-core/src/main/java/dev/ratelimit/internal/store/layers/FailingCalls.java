package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreException;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Notices that requests keep falling back, which probes cannot: they use other keys, and one algorithm. Thread-safe. */
final class FailingCalls {

    private static final int LASTING_STREAK = 3;
    private static final long SHORTEST_QUIET_NANOS = TimeUnit.SECONDS.toNanos(2);
    private static final long LONGEST_QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

    private final LongSupplier nanoTime;
    // The limits whose last call failed. One of them may be rarely used, so quiet alone does not show that it works.
    private final Set<String> failingLimits = ConcurrentHashMap.newKeySet();
    private int streak;
    private long streakGrewAt;
    private long failedAt;
    private long endedAt;
    private long quietNanos = SHORTEST_QUIET_NANOS;
    private String reason = "";

    FailingCalls(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        endedAt = nanoTime.getAsLong() - LONGEST_QUIET_NANOS;
    }

    void answered(List<Charge> charges) {
        if (!failingLimits.isEmpty()) {
            charges.forEach(charge -> failingLimits.remove(charge.spec().name()));
        }
    }

    synchronized void failed(List<Charge> charges, StoreException failure, long tookNanos) {
        endIfQuiet();
        failedAt = nanoTime.getAsLong();
        reason = failure.reason();
        charges.forEach(charge -> failingLimits.add(charge.spec().name()));
        // Calls that were under way together count as one, since one reset connection fails them all.
        if (streak < LASTING_STREAK && (streak == 0 || failure.isStall() || failedAt - tookNanos - streakGrewAt >= 0)) {
            // A stall has lasted for seconds by the time it fails a call.
            streak = failure.isStall() ? LASTING_STREAK : streak + 1;
            streakGrewAt = failedAt;
            if (streak == LASTING_STREAK) {
                // Trouble that comes and goes must stay away ever longer, or the log would come and go with it.
                boolean relapse = failedAt - endedAt < LONGEST_QUIET_NANOS;
                quietNanos = relapse ? Math.min(2 * quietNanos, LONGEST_QUIET_NANOS) : SHORTEST_QUIET_NANOS;
            }
        }
    }

    /** Why calls keep failing, or null if they do not. */
    synchronized @Nullable String problem() {
        endIfQuiet();
        return streak == LASTING_STREAK ? reason : null;
    }

    synchronized void forget() {
        streak = 0;
        failingLimits.clear();
    }

    private void endIfQuiet() {
        long now = nanoTime.getAsLong();
        boolean lasting = streak == LASTING_STREAK;
        long needed = !failingLimits.isEmpty() ? LONGEST_QUIET_NANOS : lasting ? quietNanos : SHORTEST_QUIET_NANOS;
        if (streak > 0 && now - failedAt >= needed) {
            endedAt = lasting ? now : endedAt;
            forget();
        }
    }
}
