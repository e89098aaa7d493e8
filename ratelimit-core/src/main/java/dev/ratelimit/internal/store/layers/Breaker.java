package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreException;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The circuit breaker: from what became of calls and probes, it decides the store's state, and logs each change once.
 * Only rounds of probes open and close it, so no request waits to find out whether the store is back. Any thread may
 * report calls; one thread reports rounds.
 */
final class Breaker {

    private static final Logger LOG = LoggerFactory.getLogger(Breaker.class);
    private static final int MOST_COLD_ROUNDS = 2;

    private final String description;
    private final LongSupplier nanoTime;
    private final Runnable onRecovery;
    private final FailingCalls failingCalls;

    private volatile StoreState state = StoreState.CONNECTING;
    private volatile String problem = "still connecting";
    private volatile Set<Integer> silentServers = Set.of();
    private volatile long answeredAt;
    private volatile long answeredInTimeAt;
    private int badRounds;
    private boolean reached;
    private boolean outage;
    private boolean warned;
    private boolean wasAway;

    /** What became of one probe. The failure is null if it was answered. */
    record Probe(int server, @Nullable StoreException failure) {}

    /** {@code onRecovery} does not run after an overload, which a caller could bring about. */
    Breaker(String description, LongSupplier nanoTime, Runnable onRecovery) {
        this.onRecovery = onRecovery;
        this.description = description;
        this.nanoTime = nanoTime;
        failingCalls = new FailingCalls(nanoTime);
        answeredAt = nanoTime.getAsLong();
        answeredInTimeAt = answeredAt;
    }

    StoreState state() {
        return state;
    }

    String problem() {
        return problem;
    }

    /** Whether the store has ever answered a probe. */
    boolean hasReached() {
        return reached;
    }

    /** Why a call to that server is not to be sent, or null if it is. */
    @Nullable
    StoreException refusal(IntSupplier server) {
        StoreState now = state;
        if (now.isOpen()) {
            return new StoreException(StoreException.Kind.ERROR, problem, now == StoreState.OVERLOADED).asUnapplied();
        }
        boolean silent = !silentServers.isEmpty() && silentServers.contains(server.getAsInt());
        return silent ? StoreException.timeout().asUnapplied() : null;
    }

    /** Late answers count too: they show that the store is there. */
    void answered(List<Charge> charges, boolean inTime) {
        long now = nanoTime.getAsLong();
        answeredAt = now;
        if (inTime) {
            answeredInTimeAt = now;
            failingCalls.answered(charges);
        }
    }

    void failed(List<Charge> charges, StoreException failure, long tookNanos) {
        failingCalls.failed(charges, failure, tookNanos);
    }

    boolean answeredWithin(long nanos) {
        return nanoTime.getAsLong() - answeredAt < nanos;
    }

    /** Takes in a round of probes, and says whether another should follow even if no call fails. */
    boolean probed(List<Probe> probes, long tookNanos) {
        List<StoreException> failures =
                probes.stream().map(Probe::failure).filter(Objects::nonNull).toList();
        reached |= failures.size() < probes.size();
        badRounds = failures.isEmpty() ? 0 : badRounds + 1;
        silentServers = badRounds > 1 ? silentAmong(probes) : Set.of();
        if (failures.isEmpty()) {
            close();
        } else {
            boolean someSucceed =
                    failures.size() < probes.size() || nanoTime.getAsLong() - answeredInTimeAt < tookNanos;
            judge(failures.get(0), someSucceed, answeredWithin(tookNanos));
            wasAway |= outage
                    || !(someSucceed
                            || answeredWithin(tookNanos)
                            || failures.get(0).isStall());
        }
        return badRounds > 0 || state != StoreState.UP;
    }

    private void close() {
        if (wasAway) {
            wasAway = false;
            onRecovery.run();
        }
        if (outage) {
            // The outage explains the calls that failed during it.
            failingCalls.forget();
            outage = false;
        }
        String failing = failingCalls.problem();
        if (failing != null) {
            enter(StoreState.PARTIAL, failing);
            warn("Requests keep being decided without the rate limit store");
            return;
        }
        if (warned) {
            LOG.info("The rate limit store is back: {}. Limits are shared again.", description);
            warned = false;
        }
        state = StoreState.UP;
    }

    private void judge(StoreException failure, boolean someSucceed, boolean answersLate) {
        boolean connecting = state == StoreState.CONNECTING;
        if (connecting && failure.isOverload() && badRounds <= MOST_COLD_ROUNDS) {
            // The first calls load the driver's classes, and its own timers may run out meanwhile.
            return;
        }
        if (failure.isStall() && reached) {
            enter(someSucceed ? StoreState.PARTIAL : StoreState.OVERLOADED, failure.reason());
            warn("Requests keep being decided without the rate limit store");
        } else if (badRounds > 1 || connecting) {
            // Before the first answer the driver waits where the clock cannot see it, which looks like a stall.
            String reason = (failure.isStall() ? StoreException.timeout() : failure).reason();
            enter(someSucceed ? StoreState.PARTIAL : StoreState.DOWN, reason);
            warn(someSucceed ? "The rate limit store is partly unavailable" : "The rate limit store is unavailable");
            outage = true;
        } else if (!someSucceed && answersLate) {
            enter(StoreState.OVERLOADED, failure.reason());
        }
    }

    /** A server that fails quickly costs its callers nothing, so they may as well try it. */
    private static Set<Integer> silentAmong(List<Probe> probes) {
        Set<Integer> servers = probes.stream().map(Probe::server).collect(Collectors.toCollection(HashSet::new));
        for (Probe probe : probes) {
            StoreException failure = probe.failure();
            if (failure == null || failure.kind() != StoreException.Kind.TIMEOUT || failure.isStall()) {
                servers.remove(probe.server());
            }
        }
        // Where every probe is late and yet some calls get through, nothing tells one server from another.
        return probes.stream().allMatch(probe -> probe.failure() != null) ? Set.of() : Set.copyOf(servers);
    }

    private void enter(StoreState next, String reason) {
        problem = reason;
        state = next;
    }

    private void warn(String headline) {
        if (!warned) {
            LOG.warn(
                    "{}: {}: {}. Each rule's on-store-failure decides until it is back.",
                    headline,
                    description,
                    problem);
            warned = true;
        }
    }

    /** Notices that requests keep falling back, which probes cannot: they use other keys, and one algorithm. Thread-safe. */
    private static final class FailingCalls {

        private static final int LASTING_STREAK = 3;
        private static final long SHORTEST_QUIET_NANOS = TimeUnit.SECONDS.toNanos(2);
        private static final long LONGEST_QUIET_NANOS = TimeUnit.MINUTES.toNanos(1);

        private final LongSupplier nanoTime;
        // The limits whose last call failed. One of them may be rarely used, so quiet alone does not show that it
        // works.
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
            if (streak < LASTING_STREAK
                    && (streak == 0 || failure.isStall() || failedAt - tookNanos - streakGrewAt >= 0)) {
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
}
