package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Something that an operator did, as the history keeps it.
 *
 * @param field the entry; for a reset, the client's ban
 * @param forInstance whether it applied to one instance alone
 */
public record Edit(
        String id,
        long atMillis,
        String by,
        Action action,
        String field,
        boolean forInstance,
        Layers before,
        Layers after) {

    public enum Action {
        SET,
        /** Of some fields or layers. */
        DROP,
        /** Of the whole entry. */
        CLEAR,
        UNDO,
        /** Of a client's buckets. It changes no entry, so it cannot be undone. */
        RESET
    }

    /** Throws {@link InvalidSettingException} if the values are damaged, or are a later release's. */
    static Edit of(Map<String, String> values) {
        Setting field = Layers.setting(values, "entry");
        if (Kind.of(field.text()) == null) {
            throw field.invalid("It is of an unknown kind.");
        }
        return new Edit(
                Layers.setting(values, "id").text(),
                Layers.setting(values, "at").number(0, Long.MAX_VALUE),
                values.getOrDefault("by", ""),
                Layers.setting(values, "action").choice(Action.class),
                field.text(),
                Layers.setting(values, "instance").flag(),
                Layers.decode(values.getOrDefault("before", "")).withMinutesSpeltOut(),
                Layers.decode(values.getOrDefault("after", "")).withMinutesSpeltOut());
    }

    Map<String, String> values() {
        return Map.of(
                "id", id,
                "at", Long.toString(atMillis),
                "by", by,
                "action", Names.of(action),
                "entry", field,
                "instance", Boolean.toString(forInstance),
                "before", before.encode(),
                "after", after.encode());
    }

    Edit onOneInstance() {
        return new Edit(id, atMillis, by, action, field, true, before, after);
    }

    public Kind kind() {
        return Objects.requireNonNull(Kind.of(field));
    }

    /** A rule's or plan's id, a client's handle, or a CIDR block. */
    public String subject() {
        return Kind.id(field);
    }

    /** When the values that it set end, if they do. */
    public Optional<Instant> end() {
        return after.temporary().layers().stream()
                .filter(layer -> action == Action.SET && before.ends().noneMatch(end -> end == layer.endMillis()))
                .map(layer -> Instant.ofEpochMilli(layer.endMillis()))
                .findAny();
    }

    /** The keys whose values or ends it changed. */
    List<String> keys() {
        return before.under(after).settings().keySet().stream()
                .filter(key -> !before.courseOf(key).equals(after.courseOf(key)))
                .toList();
    }

    /**
     * The entry without this edit, and with later ones of other keys. Empty if it has ended, or one has built on it.
     */
    Optional<Layers> undoneIn(Layers current, long nowMillis) {
        Layers left = after.at(nowMillis);
        Layers undone = before.at(nowMillis);
        if (!current.equals(left)) {
            List<String> keys = keys();
            if (Stream.of(undone, left, current)
                                    .map(it -> it.values().get("created"))
                                    .distinct()
                                    .count()
                            > 1
                    || !keys.stream().allMatch(key -> current.courseOf(key).equals(left.courseOf(key)))) {
                return Optional.empty();
            }
            List<Layers.Layer> earlier =
                    undone.without(key -> !keys.contains(key), false).layers();
            undone = current.without(keys::contains, false);
            for (Layers.Layer layer : earlier) {
                undone = undone.with(layer.values(), layer.endMillis());
            }
        }
        return action == Action.RESET || undone.equals(current) ? Optional.empty() : Optional.of(undone);
    }
}
