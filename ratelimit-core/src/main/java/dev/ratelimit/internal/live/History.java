package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.InvalidSettingException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The latest edits of the whole fleet. They take turns in a fixed number of fields of the hash, so the history is
 * written along with each edit, and never grows.
 */
final class History {

    private static final int KEPT = 100;
    private static final String PREFIX = "history:";
    private static final String NUMBER = "number";

    private record Numbered(long number, Edit edit) {}

    private final Map<String, Numbered> stored = new HashMap<>();
    // Resets and one instance's switches take effect without the hash, and reach it when they can.
    private final Deque<Edit> unsent = new ArrayDeque<>();

    synchronized void apply(OverrideStore.Update update) {
        if (update.whole()) {
            stored.clear();
        }
        update.texts().forEach((field, text) -> {
            Numbered read = field.startsWith(PREFIX) ? stored.compute(field, (same, old) -> decode(text)) : null;
            if (read != null) {
                unsent.removeIf(edit -> edit.id().equals(read.edit.id()));
            }
        });
    }

    synchronized void clear() {
        stored.clear();
        unsent.clear();
    }

    synchronized void addLater(Edit edit) {
        unsent.add(edit);
        if (unsent.size() > KEPT) {
            unsent.remove();
        }
    }

    /** The fields that add the unsent edits and then these. */
    synchronized Map<String, String> textsWith(List<Edit> more) {
        // The fields have room for no more. One that was left over would be sent again, and then pass for the latest.
        while (unsent.size() + more.size() > KEPT) {
            unsent.remove();
        }
        long number = stored.values().stream().mapToLong(Numbered::number).max().orElse(0);
        Map<String, String> texts = new HashMap<>();
        for (Edit edit : Stream.concat(unsent.stream(), more.stream()).toList()) {
            number++;
            texts.put(PREFIX + number % KEPT, Layers.encode(edit.values()) + "&" + NUMBER + "=" + number);
        }
        return texts;
    }

    /** Newest first. */
    synchronized List<Edit> latest() {
        List<Edit> edits = stored.values().stream()
                .sorted(Comparator.comparingLong(Numbered::number))
                .map(Numbered::edit)
                .collect(Collectors.toCollection(ArrayList::new));
        edits.addAll(unsent);
        // An edit made during an outage gets its number when it is sent.
        edits.sort(Comparator.comparingLong(Edit::atMillis));
        Collections.reverse(edits);
        return edits.subList(0, Math.min(edits.size(), KEPT));
    }

    private static @Nullable Numbered decode(String text) {
        try {
            Map<String, String> values = Layers.pairs(text);
            return new Numbered(Layers.setting(values, NUMBER).number(0, Long.MAX_VALUE), Edit.of(values));
        } catch (InvalidSettingException damaged) {
            return null;
        }
    }
}
