package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.text.Names;
import java.time.Instant;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One row of the history.
 *
 * @param name a rule's or plan's name, a masked key or a CIDR block; null for the switches
 * @param before the live values that the entry had
 * @param undoAt the endpoint that takes {@code {"undo":id}}; null if this instance cannot undo it now
 */
record EditView(
        String id,
        String when,
        String who,
        String what,
        String action,
        String kind,
        @Nullable String name,
        @Nullable String handle,
        String scope,
        Map<String, String> before,
        Map<String, String> after,
        @Nullable String until,
        @Nullable String undoAt)
        implements View {

    static EditView of(Edit edit, boolean canUndo) {
        Map<String, String> about = edit.before().under(edit.after()).values();
        String name = edit.kind() == Kind.SWITCHES
                ? null
                : about.getOrDefault("name", about.getOrDefault("label", edit.subject()));
        String kind = edit.action() == Edit.Action.RESET ? "client" : Names.of(edit.kind());
        Map<String, String> before = shown(edit.before());
        Map<String, String> after = shown(edit.after());
        String until = edit.end().map(Instant::toString).orElse(null);
        String what = Names.of(edit.action()) + " " + kind + (name == null ? "" : " " + name)
                + (edit.forInstance() ? " on one instance" : "") + difference(before, after)
                + (until == null || edit.kind() == Kind.NETWORK_BAN ? "" : " until " + until);
        return new EditView(
                edit.id(),
                Api.time(edit.atMillis()),
                edit.by(),
                what,
                Names.of(edit.action()),
                kind,
                name,
                edit.kind() == Kind.ASSIGNMENT || edit.kind() == Kind.BAN ? edit.subject() : null,
                edit.forInstance() ? "instance" : "fleet",
                before,
                after,
                until,
                canUndo ? endpointOf(edit) : null);
    }

    static String endpointOf(Edit edit) {
        return edit.kind().isPerClient() ? Api.CLIENTS : Api.RULES;
    }

    static Map<String, String> shown(Layers layers) {
        Map<String, String> values = new TreeMap<>();
        layers.settings().forEach((key, value) -> {
            if (key.equals("until") && value.matches("\\d{1,18}")) {
                values.put("bannedUntil", Api.time(Long.parseLong(value)));
            } else {
                values.put(Api.fieldName(key), value);
            }
        });
        return values;
    }

    private static String difference(Map<String, String> before, Map<String, String> after) {
        StringJoiner text = new StringJoiner("; ", ": ", "").setEmptyValue("");
        Stream.concat(before.keySet().stream(), after.keySet().stream())
                .distinct()
                .filter(key -> !Objects.equals(before.get(key), after.get(key)))
                .forEach(key -> text.add(key
                        + (before.containsKey(key) ? " " + before.get(key) + " -> " : " ")
                        + after.getOrDefault(key, "none")));
        return text.toString();
    }
}
