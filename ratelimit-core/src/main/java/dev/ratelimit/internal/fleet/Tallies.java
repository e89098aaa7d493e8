package dev.ratelimit.internal.fleet;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Counts by key, for a bounded number of keys, and remembers how much of each count the store has.
 *
 * <p>When it is full, half goes. The quarter with the highest counts stays, so a flood cannot push out the heaviest.
 * That alone would let no newcomer in once old keys have high counts. So another quarter stays by lossy counting: a key
 * is ranked as if it had arrived with the highest rank dropped before it, and outlasts any that is counted less often.
 */
final class Tallies<K, R extends Row> {

    private final Map<K, Tally<R>> byKey = new ConcurrentHashMap<>();
    private final AtomicBoolean trimming = new AtomicBoolean();
    private final int most;
    private volatile long highestDropped;

    static final class Tally<R extends Row> {

        final R row;
        final LongAdder count = new LongAdder();
        private final long headStart;
        private volatile boolean dropped;
        // Only the reporting thread uses this.
        private long sent;

        private Tally(R row, long headStart) {
            this.row = row;
            this.headStart = headStart;
        }

        /** Whether it is no longer in the table, so that what is added to it is lost. */
        boolean isDropped() {
            return dropped;
        }
    }

    /** A count at one moment, and the part of it that the store lacks. */
    record Unsent(Tally<?> tally, long total, long added) {

        void markSent() {
            tally.sent = total;
        }
    }

    private record Ranked<K>(K key, long count, long rank) {}

    Tallies(int most) {
        this.most = most;
    }

    /** The key's tally. One that arrives while another thread is making room is not kept: no request waits here. */
    Tally<R> of(K key, Function<K, R> row) {
        Tally<R> known = byKey.get(key);
        if (known != null) {
            return known;
        }
        boolean hasRoom = byKey.size() < most || trim();
        Tally<R> fresh = new Tally<>(row.apply(key), highestDropped);
        fresh.dropped = !hasRoom;
        Tally<R> earlier = hasRoom ? byKey.putIfAbsent(key, fresh) : null;
        return earlier != null ? earlier : fresh;
    }

    @Nullable
    R row(K key) {
        Tally<R> tally = byKey.get(key);
        return tally == null ? null : tally.row;
    }

    Collection<Tally<R>> all() {
        return byKey.values();
    }

    /** Those that the store lacks most of. The others fall further behind, and so get their turn. */
    List<Unsent> unsent(int limit) {
        List<Unsent> unsent = new ArrayList<>();
        for (Tally<R> tally : byKey.values()) {
            long total = tally.count.sum();
            if (total > tally.sent) {
                unsent.add(new Unsent(tally, total, total - tally.sent));
            }
        }
        unsent.sort(Comparator.comparingLong(Unsent::added).reversed());
        return List.copyOf(unsent.subList(0, Math.min(limit, unsent.size())));
    }

    void markAllUnsent() {
        byKey.values().forEach(tally -> tally.sent = 0);
    }

    private boolean trim() {
        if (!trimming.compareAndSet(false, true)) {
            return false;
        }
        try {
            // Counts are read once, because they move while they are sorted.
            List<Ranked<K>> keys = new ArrayList<>(most);
            byKey.forEach((key, tally) -> {
                long count = tally.count.sum();
                keys.add(new Ranked<>(key, count, count + tally.headStart));
            });
            keys.sort(Comparator.comparingLong(key -> -key.count()));
            List<Ranked<K>> lighter = after(most / 4, keys);
            lighter.sort(Comparator.comparingLong(key -> -key.rank()));
            List<Ranked<K>> dropped = after(most / 4, lighter);
            dropped.forEach(key -> Objects.requireNonNull(byKey.remove(key.key())).dropped = true);
            highestDropped = Math.max(
                    highestDropped, dropped.isEmpty() ? 0 : dropped.get(0).rank());
            return true;
        } finally {
            trimming.set(false);
        }
    }

    private static <T> List<T> after(int skipped, List<T> list) {
        return list.subList(Math.min(skipped, list.size()), list.size());
    }
}
