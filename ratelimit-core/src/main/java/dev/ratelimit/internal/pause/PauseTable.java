package dev.ratelimit.internal.pause;

import dev.ratelimit.internal.support.SparseLog;
import java.time.Clock;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** This instance's copy of the pauses: when each ends, by its name. Thread-safe, and reading takes no lock. */
final class PauseTable {

    static final int MOST_PAUSES = 10_000;

    private final Clock clock;
    private final Map<String, Long> ends = new ConcurrentHashMap<>();
    private final Set<String> unsent = new HashSet<>();
    private final SparseLog log = new SparseLog(PauseTable.class);
    private volatile long firstEnd = Long.MAX_VALUE;

    PauseTable(Clock clock) {
        this.clock = clock;
    }

    boolean isEmpty() {
        if (!ends.isEmpty() && clock.millis() >= firstEnd) {
            dropEnded();
        }
        return ends.isEmpty();
    }

    int size() {
        return ends.size();
    }

    long endOf(String name) {
        return ends.getOrDefault(name, 0L);
    }

    Set<String> names() {
        return Set.copyOf(ends.keySet());
    }

    /** Begins or extends a pause. One that is {@code vital} gets a place even in a full table. */
    synchronized void extend(String name, long millis, boolean vital) {
        dropEnded();
        long end = clock.millis() + millis;
        if (ends.size() >= MOST_PAUSES && !vital && !ends.containsKey(name)) {
            log.once("full", "{} clients are paused, which is the most. Further pauses are ignored.", MOST_PAUSES);
        } else if (end > endOf(name)) {
            put(name, end);
            unsent.add(name);
        }
    }

    synchronized void remove(Collection<String> names) {
        names.forEach(ends::remove);
        names.forEach(unsent::remove);
    }

    /** The ends of the pauses that other instances have yet to hear of. */
    synchronized Map<String, Long> unsent() {
        dropEnded();
        Map<String, Long> copy = new HashMap<>();
        unsent.forEach(name -> copy.put(name, endOf(name)));
        return copy;
    }

    /** The shared store has lost its data, so it has to be told everything again. */
    synchronized void sendAgain() {
        unsent.addAll(ends.keySet());
    }

    /** A pause that has been extended since stays unsent. */
    synchronized void sent(Map<String, Long> sentEnds) {
        sentEnds.forEach((name, end) -> {
            if (endOf(name) == end) {
                unsent.remove(name);
            }
        });
    }

    /** Takes over what the shared store holds, as milliseconds left. What it lacks was lifted, unless it is unsent. */
    synchronized void adopt(Map<String, Long> shared) {
        long now = clock.millis();
        ends.keySet().removeIf(name -> !shared.containsKey(name) && !unsent.contains(name));
        shared.forEach((name, left) -> put(name, Math.max(now + left, unsent.contains(name) ? endOf(name) : 0)));
    }

    private void put(String name, long end) {
        ends.put(name, end);
        firstEnd = Math.min(firstEnd, end);
    }

    private synchronized void dropEnded() {
        long now = clock.millis();
        if (now >= firstEnd) {
            ends.values().removeIf(end -> end <= now);
            unsent.retainAll(ends.keySet());
            firstEnd = ends.values().stream().min(Long::compare).orElse(Long.MAX_VALUE);
        }
    }
}
