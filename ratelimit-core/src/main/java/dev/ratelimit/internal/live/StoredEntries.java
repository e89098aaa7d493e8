package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** This instance's copy of the entries, and what each of them says at this time. One thread at a time. */
final class StoredEntries {

    private record End(long millis, String field) {}

    private final Map<String, StoredEntry> stored = new HashMap<>();
    private final Map<Kind, Map<String, Entry>> inForce = new EnumMap<>(Kind.class);
    private final Map<String, End> nextEndOf = new HashMap<>();
    private final NavigableSet<End> nextEnds =
            new TreeSet<>(Comparator.comparingLong(End::millis).thenComparing(End::field));
    private final Set<String> ended = new LinkedHashSet<>();

    StoredEntry stored(String field) {
        return stored.getOrDefault(field, StoredEntry.NONE);
    }

    /** The layers that are left at that time. A damaged entry has none. */
    Layers layers(String field, long millis) {
        try {
            return stored(field).layers().at(millis);
        } catch (InvalidSettingException damaged) {
            return Layers.NONE;
        }
    }

    /** By field. */
    Map<String, Entry> inForce(Kind kind) {
        return inForce.computeIfAbsent(kind, first -> new HashMap<>());
    }

    /** What the entries of a kind will say at that time, by field. */
    Map<String, Entry> inForceAt(Kind kind, long millis) {
        Map<String, Entry> then = new TreeMap<>();
        inForce(kind)
                .forEach((field, now) -> then.compute(
                        field,
                        (same, none) -> now instanceof Entry.Damaged
                                        && layers(field, Long.MIN_VALUE).isEmpty()
                                ? now
                                : Entry.of(kind, Kind.id(field), layers(field, millis))));
        return then;
    }

    /** When the temporary layers of a kind's entries end, of those that are left at that time. */
    LongStream ends(Kind kind, long nowMillis) {
        return inForce(kind).keySet().stream()
                .flatMapToLong(field -> layers(field, nowMillis).ends());
    }

    long nextEndMillis() {
        return nextEnds.isEmpty() ? Layers.FOR_EVER : nextEnds.first().millis();
    }

    /** The entries whose temporary layers have all ended, and are still stored. */
    Stream<String> ended() {
        return ended.stream();
    }

    /** Brings the copy up to date, and says what differed. */
    List<Change> apply(OverrideStore.Update update, long nowMillis) {
        Map<String, StoredEntry> next = new TreeMap<>();
        if (update.whole()) {
            stored.keySet().forEach(field -> next.put(field, StoredEntry.NONE));
        }
        update.texts().forEach((part, text) -> {
            String field = StoredEntry.entryOf(part);
            if (Kind.of(field) != null) {
                boolean deleted = text.isEmpty() && !update.whole();
                next.put(field, next.getOrDefault(field, stored(field)).with(part, deleted ? null : text));
            }
        });
        next.entrySet().removeIf(entry -> entry.getValue().equals(stored(entry.getKey())));
        next.forEach(
                (field, entry) -> stored.compute(field, (same, old) -> entry.equals(StoredEntry.NONE) ? null : entry));
        return reread(next.keySet(), nowMillis);
    }

    /** Drops the layers whose time has come, and says what that changed. */
    List<Change> expire(long nowMillis) {
        return reread(
                nextEnds.stream()
                        .takeWhile(end -> end.millis() <= nowMillis)
                        .map(End::field)
                        .toList(),
                nowMillis);
    }

    private List<Change> reread(Collection<String> fields, long nowMillis) {
        List<Change> changes = new ArrayList<>();
        for (String field : fields) {
            Kind kind = Objects.requireNonNull(Kind.of(field));
            Entry before = inForce(kind).get(field);
            Entry after = inForce(kind).compute(field, (same, old) -> read(kind, field, nowMillis));
            if (!Objects.equals(before, after)) {
                changes.add(new Change(kind, field, before, after));
            }
        }
        return changes;
    }

    private @Nullable Entry read(Kind kind, String field, long nowMillis) {
        Optional.ofNullable(nextEndOf.remove(field)).ifPresent(nextEnds::remove);
        ended.remove(field);
        Layers layers;
        try {
            layers = stored(field).layers().at(nowMillis);
        } catch (InvalidSettingException e) {
            return Entry.Damaged.by(e, Map.of());
        }
        End next = new End(layers.ends().min().orElse(Layers.FOR_EVER), field);
        if (next.millis() != Layers.FOR_EVER) {
            nextEndOf.put(field, next);
            nextEnds.add(next);
        } else if (stored(field).temporary() != null) {
            ended.add(field);
        }
        return Entry.of(kind, Kind.id(field), layers);
    }
}
