package dev.ratelimit.internal.live;

import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;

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

    static Edit of(long atMillis, String by, Action action, String field, Layers before, Layers after) {
        return new Edit(
                UUID.randomUUID().toString(), atMillis, Setting.printable(by), action, field, false, before, after);
    }

    /** Throws {@link InvalidSettingException} if the values are damaged, or are a later release's. */
    static Edit of(Map<String, String> values) {
        Setting field = EntryFormat.setting(values, "entry");
        if (Kind.of(field.text()) == null) {
            throw field.invalid("It is of an unknown kind.");
        }
        return new Edit(
                EntryFormat.setting(values, "id").text(),
                EntryFormat.setting(values, "at").number(0, Long.MAX_VALUE),
                values.getOrDefault("by", ""),
                EntryFormat.setting(values, "action").choice(Action.class),
                field.text(),
                EntryFormat.setting(values, "instance").flag(),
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

    /** Whether the entry is still as this left it, and would be different without it. */
    boolean canBeUndone(Layers current, long nowMillis) {
        return action != Action.RESET && current.equals(after.at(nowMillis)) && !current.equals(before.at(nowMillis));
    }
}
