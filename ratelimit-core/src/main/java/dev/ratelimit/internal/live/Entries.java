package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * This instance's copy of the entries, and what each of them says at this time. One thread at a time.
 *
 * <p>The store has an entry's lasting values in its own field, and the layers that end in {@code temporary-FIELD}.
 */
final class Entries {

    private static final String TEMPORARY = "temporary-";
    // Release 0.2.0 kept here the lasting values that 0.1.0 did not understand. The entry's next edit deletes it.
    private static final String FULL = "full-";
    private static final Pattern PART = Pattern.compile("^(?:" + TEMPORARY + "|" + FULL + ")");

    private final Map<String, String> stored = new HashMap<>();
    private final Map<Kind, Map<String, Entry>> byKind = new EnumMap<>(Kind.class);
    private final NavigableSet<Entry> ending =
            new TreeSet<>(Comparator.comparingLong(Entry::nextEndMillis).thenComparing(Entry::field));
    // The entries whose temporary layers have all ended, and are still stored.
    private final Set<String> ended = new LinkedHashSet<>();

    /** An entry that does not exist has no layers. */
    Entry get(String field) {
        Entry none = Entry.of(field, Layers.NONE);
        return of(none.kind()).getOrDefault(field, none);
    }

    /** By field. */
    Map<String, Entry> of(Kind kind) {
        return byKind.computeIfAbsent(kind, first -> new HashMap<>());
    }

    /** The entries of these kinds as they will be at that time, by field. */
    Map<String, Entry> at(long millis, List<Kind> kinds) {
        Map<String, Entry> then = new TreeMap<>();
        kinds.forEach(kind -> of(kind).forEach((field, entry) -> then.put(field, entry.at(millis))));
        then.values().removeIf(entry -> !entry.exists());
        return then;
    }

    /** When the temporary layers of these kinds end. */
    LongStream ends(List<Kind> kinds) {
        return kinds.stream()
                .flatMap(kind -> of(kind).values().stream())
                .flatMapToLong(entry -> entry.layers().ends());
    }

    long nextEndMillis() {
        return ending.isEmpty() ? Layers.FOR_EVER : ending.first().nextEndMillis();
    }

    /** Brings the copy up to date, and says what differed. */
    List<Entry.Change> apply(OverrideStore.Update update, long nowMillis) {
        Map<String, @Nullable String> texts = new HashMap<>();
        if (update.whole()) {
            stored.keySet().forEach(part -> texts.put(part, null));
        }
        update.texts().forEach((part, text) -> texts.put(part, text.isEmpty() && !update.whole() ? null : text));
        Set<String> changed = new TreeSet<>();
        texts.forEach((part, text) -> {
            String field = PART.matcher(part).replaceFirst("");
            if (Kind.of(field) != null && !Objects.equals(stored.get(part), text)) {
                stored.compute(part, (same, old) -> text);
                changed.add(field);
            }
        });
        return replace(changed.stream().map(field -> read(field, nowMillis)).toList());
    }

    /** Drops the layers whose time has come, and says what that changed. */
    List<Entry.Change> expire(long nowMillis) {
        return replace(ending.stream()
                .takeWhile(entry -> entry.nextEndMillis() <= nowMillis)
                .map(entry -> entry.at(nowMillis))
                .toList());
    }

    /** The fields of the store that hold these layers, where they differ from what is there. Empty text deletes. */
    Map<String, String> texts(String field, Layers layers) {
        Map<String, String> texts = new HashMap<>(Map.of(
                field,
                layers.lasting().encode(),
                TEMPORARY + field,
                layers.temporary().encode(),
                FULL + field,
                ""));
        texts.entrySet()
                .removeIf(text -> text.getValue().isEmpty()
                        ? !stored.containsKey(text.getKey())
                        : text.getValue().equals(stored.get(text.getKey())));
        return texts;
    }

    /** The fields of the store in which every layer has ended, other than this entry's. */
    Stream<String> endedBesides(String field) {
        return ended.stream().filter(other -> !other.equals(field)).map(other -> TEMPORARY + other);
    }

    private List<Entry.Change> replace(List<Entry> entries) {
        List<Entry.Change> changes = new ArrayList<>();
        for (Entry after : entries) {
            String field = after.field();
            Entry before = get(field);
            of(after.kind()).compute(field, (same, old) -> after.exists() ? after : null);
            ending.remove(before);
            ended.remove(field);
            boolean unreadable = after.isDamaged() && after.layers().isEmpty();
            if (after.nextEndMillis() != Layers.FOR_EVER) {
                ending.add(after);
            } else if (stored.containsKey(TEMPORARY + field) && !unreadable) {
                ended.add(field);
            }
            if (!after.layers().values().equals(before.layers().values())
                    || !Objects.equals(after.problem(), before.problem())) {
                changes.add(new Entry.Change(before, after));
            }
        }
        return changes;
    }

    private Entry read(String field, long nowMillis) {
        try {
            Map<String, String> lasting = lasting(field);
            Layers above = Layers.decode(stored.getOrDefault(TEMPORARY + field, ""));
            Layers layers = lasting.isEmpty() ? above : Layers.of(lasting).under(above);
            return Entry.of(field, layers.withMinutesSpeltOut().at(nowMillis));
        } catch (InvalidSettingException e) {
            return new Entry(field, Layers.NONE, e.getMessage());
        }
    }

    /**
     * The full field records the own field's text that was written with it. An edit of that field since then counts.
     */
    private Map<String, String> lasting(String field) {
        String own = stored.get(field);
        String full = stored.get(FULL + field);
        Map<String, String> now = own == null ? new TreeMap<>() : Layers.pairs(own);
        if (full == null) {
            return now;
        }
        Map<String, String> values = Layers.pairs(full);
        String then = Objects.toString(values.remove("basic"), "");
        Map<String, String> written = then.isEmpty() ? Map.of() : Layers.pairs(then);
        // Release 0.1.0 could not drop one key, so it had deleted the entry, and may have made a new one.
        if (!now.keySet().containsAll(written.keySet())) {
            return now;
        }
        now.entrySet().removeAll(written.entrySet());
        values.putAll(now);
        return values;
    }
}
