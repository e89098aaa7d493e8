package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Forecast;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.text.Names;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Live changes as an operator reads them. */
final class EditViews {

    private EditViews() {}

    /** One row of the history. Its {@code undoAt} is the endpoint that takes {@code {"undo":id}}. */
    static View of(Edit edit, boolean canUndo) {
        Map<String, String> about = edit.before().under(edit.after()).values();
        String name = edit.kind() == Kind.SWITCHES
                ? null
                : about.getOrDefault("name", about.getOrDefault("label", edit.subject()));
        String kind = edit.action() == Edit.Action.RESET ? "client" : Names.of(edit.kind());
        Map<String, String> before = settings(edit.before());
        Map<String, String> after = settings(edit.after());
        String until = edit.end().map(Instant::toString).orElse(null);
        String what = Names.of(edit.action()) + " " + kind + (name == null ? "" : " " + name)
                + (edit.forInstance() ? " on one instance" : "")
                + difference(before, after)
                + (until == null || edit.kind() == Kind.NETWORK_BAN ? "" : " until " + until);
        return View.of("id", edit.id())
                .with("when", Api.time(edit.atMillis()))
                .with("who", edit.by())
                .with("what", what)
                .with("action", Names.of(edit.action()))
                .with("kind", kind)
                .with("name", name)
                .with("handle", edit.kind() == Kind.ASSIGNMENT || edit.kind() == Kind.BAN ? edit.subject() : null)
                .with("scope", edit.forInstance() ? "instance" : "fleet")
                .with("before", before)
                .with("after", after)
                .with("until", until)
                .with("undoAt", canUndo ? endpointOf(edit) : null);
    }

    static String endpointOf(Edit edit) {
        return edit.kind().isPerClient() ? Api.CLIENTS : Api.RULES;
    }

    /** What a write would do: each value that it changes, over time. */
    static View of(Forecast.Effect effect) {
        return View.of("rule", effect.rule())
                .with("field", effect.field())
                .with("before", stages(effect.before()))
                .with("after", stages(effect.after()));
    }

    /**
     * The live part of a rule or plan. {@code configured} is by stored key, and null if it exists only through that
     * part.
     */
    static View override(Layers live, @Nullable Map<String, String> configured) {
        return View.of("override", live.isEmpty() ? null : settings(live))
                .withIfTrue("created", configured == null)
                .withAll(temporary(live, configured == null ? Map.of() : configured));
    }

    /** Those of an entry's values that end by themselves, if any do. */
    static View temporary(Layers layers, Map<String, String> configured) {
        Map<String, View> found = new TreeMap<>();
        for (String key : layers.settings().keySet()) {
            found.compute(Api.fieldName(key), (field, none) -> endOf(key, layers, configured.get(key)));
        }
        return new View().withUnlessEmpty("temporary", found);
    }

    /** It has no {@code then} where the default follows, or nothing does. */
    private static @Nullable View endOf(String key, Layers layers, @Nullable String configured) {
        long end = layers.endOf(key);
        if (end == Layers.FOR_EVER) {
            return null;
        }
        Layers left = layers.at(end);
        return View.of("until", Api.time(end))
                .with("then", left.values().getOrDefault(key, configured))
                .with("next", endOf(key, left, configured));
    }

    private static List<View> stages(List<Forecast.Stage> stages) {
        return stages.stream()
                .map(stage -> View.of("value", stage.value()).with("until", stage.until()))
                .toList();
    }

    private static Map<String, String> settings(Layers layers) {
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
