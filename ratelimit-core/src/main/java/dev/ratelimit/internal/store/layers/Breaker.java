package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreException;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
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
    private volatile Runnable onRecovery = () -> {};

    /** What became of one probe. The failure is null if it was answered. */
    record Probe(int server, @Nullable StoreException failure) {}

    Breaker(String description, LongSupplier nanoTime) {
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

    /** Not after an overload, which a caller could bring about. */
    void onRecovery(Runnable action) {
        onRecovery = action;
    }

    /** Whether the store has ever answered a probe. */
    boolean hasReached() {
        return reached;
    }

    /** Throws {@link StoreException} if a call to that server is not to be sent. */
    void admit(IntSupplier server) {
        StoreState now = state;
        if (now.isOpen()) {
            throw new StoreException(StoreException.Kind.ERROR, problem, now == StoreState.OVERLOADED).asUnapplied();
        } else if (!silentServers.isEmpty() && silentServers.contains(server.getAsInt())) {
            throw StoreException.timeout().asUnapplied();
        }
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
}
