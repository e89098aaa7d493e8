package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.fleet.FleetStore.Increment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Counts by key, for a bounded number of keys, and remembers how much of each count the store has been sent.
 *
 * <p>When it is full, half goes. The quarter with the highest counts stays, so a flood cannot push out the heaviest.
 * That alone would let no newcomer in once old keys have high counts. So another quarter stays by lossy counting: a key
 * is ranked as if it had arrived with the highest rank dropped before it, and outlasts any that is counted less often.
 */
final class Tallies<K> {

    private final Map<K, Tally> byKey = new ConcurrentHashMap<>();
    private final AtomicBoolean trimming = new AtomicBoolean();
    private final int most;
    private final Executor background;
    private volatile long highestDropped;

    /** A count under its stored name, and for a client, their latest refusals. */
    static final class Tally {
        final String name;
        final LongAdder count = new LongAdder();
        volatile List<Refusal> refusals = List.of();
        private final long headStart;
        // Only the reporting thread uses this.
        private long sent;

        private Tally(String name, long headStart) {
            this.name = name;
            this.headStart = headStart;
        }

        Stream<String> lines() {
            return refusals.stream().map(Refusal::line);
        }
    }

    /** Counts are read once, because they move while they are sorted. */
    private record Seen<K>(K key, Tally tally, long count) {}

    Tallies(int most, Executor background) {
        this.most = most;
        this.background = background;
    }

    /** No request waits for room to be made. Meanwhile as many keys again are taken, and any after those are not kept. */
    Tally of(K key, Function<K, String> name) {
        Tally known = byKey.get(key);
        if (known != null) {
            return known;
        }
        if (byKey.size() >= most && !trimming.getAndSet(true)) {
            background.execute(this::trim);
        }
        Tally fresh = new Tally(name.apply(key), highestDropped);
        Tally earlier = byKey.size() < 2L * most ? byKey.putIfAbsent(key, fresh) : null;
        return earlier != null ? earlier : fresh;
    }

    Collection<Tally> all() {
        return byKey.values();
    }

    /** Those that the store lacks most of, which now count as sent. The others fall further behind, and so get their turn. */
    List<Increment> takeUnsent(int limit) {
        List<Seen<K>> unsent = read(tally -> tally.count.sum() > tally.sent);
        unsent.sort(Comparator.comparingLong(it -> it.tally.sent - it.count));
        List<Increment> increments = new ArrayList<>();
        for (Seen<K> next : unsent.subList(0, Math.min(limit, unsent.size()))) {
            Tally tally = next.tally;
            String lines = tally.lines().collect(Collectors.joining("\n"));
            increments.add(new Increment(tally.name, next.count - tally.sent, next.count, lines));
            tally.sent = next.count;
        }
        return increments;
    }

    void markAllUnsent() {
        byKey.values().forEach(tally -> tally.sent = 0);
    }

    private void trim() {
        try {
            List<Seen<K>> keys = read(any -> true);
            keys.sort(Comparator.comparingLong(it -> -it.count));
            List<Seen<K>> lighter = afterAQuarter(keys);
            lighter.sort(Comparator.comparingLong(it -> -(it.count + it.tally.headStart)));
            for (Seen<K> dropped : afterAQuarter(lighter)) {
                byKey.remove(dropped.key);
                highestDropped = Math.max(highestDropped, dropped.count + dropped.tally.headStart);
            }
        } finally {
            trimming.set(false);
        }
    }

    private List<Seen<K>> read(Predicate<Tally> wanted) {
        List<Seen<K>> seen = new ArrayList<>();
        byKey.forEach((key, tally) -> {
            if (wanted.test(tally)) {
                seen.add(new Seen<>(key, tally, tally.count.sum()));
            }
        });
        return seen;
    }

    private <T> List<T> afterAQuarter(List<T> list) {
        return list.subList(Math.min(most / 4, list.size()), list.size());
    }
}
