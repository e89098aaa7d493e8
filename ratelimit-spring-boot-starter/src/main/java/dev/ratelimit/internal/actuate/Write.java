package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Forecast;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Periods;
import dev.ratelimit.internal.text.Setting;
import java.security.Principal;
import java.time.Clock;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.util.StringUtils;

/**
 * One POST or DELETE: its fields, the edit that it makes, and its reply. A preview runs the same code, and stops short
 * of the store.
 */
final class Write {

    static final String THIS_INSTANCE = "this instance only, until it stops";

    // Boot passes these along with the fields: the selectors, and Spring Security's query parameters.
    private static final Set<String> NOT_FIELDS = Set.of("section", "entryName", "_csrf", "access_token");
    private static final List<String> OF_EVERY_WRITE = List.of("preview", "confirm");

    private final Map<String, Object> fields;
    private final LiveEditor editor;
    private final Clock clock;
    private final String principal;
    private final boolean preview;

    private @Nullable Forecast previewed;

    Write(Map<String, Object> arguments, @Nullable Principal principal, LiveEditor editor, Clock clock) {
        this.editor = editor;
        this.clock = clock;
        fields = new HashMap<>(arguments);
        fields.keySet().removeAll(NOT_FIELDS);
        this.principal = principal == null ? "an unauthenticated caller" : principal.getName();
        preview = flag("preview");
    }

    /** Refuses any other field, and a null one. To pass it over would apply half of what was meant. */
    void takes(List<String> names) {
        List<String> known =
                Stream.concat(names.stream(), OF_EVERY_WRITE.stream()).toList();
        fields.forEach((name, value) -> {
            String subject = "The field '" + Setting.printable(name) + "'";
            if (!known.contains(name)) {
                throw new InvalidSettingException(
                        subject + " is unknown.", "Use any of: " + String.join(", ", known) + ".");
            } else if (value == null) {
                throw new InvalidSettingException(subject + " is null.", "Give it a value, or leave it out.");
            }
        });
        String confirm = get("confirm");
        if (confirm != null && !confirm.matches("[\\w-]{36}\\.\\w{1,8}")) {
            throw Api.field("confirm", confirm).invalid("Take it from the reply to a preview.");
        }
    }

    boolean has(String name) {
        return get(name) != null;
    }

    /** A query parameter that is repeated arrives as a list. */
    @Nullable
    String get(String name) {
        Object value = fields.get(name);
        return value instanceof List<?> list
                ? StringUtils.collectionToCommaDelimitedString(list)
                : Objects.toString(value, null);
    }

    /** The values of those of these stored keys that are given. */
    Map<String, String> values(List<String> keys) {
        Map<String, String> values = new HashMap<>();
        keys.forEach(key -> values.compute(key, (same, none) -> get(Api.fieldName(key))));
        return values;
    }

    Optional<Setting> setting(String name) {
        return Optional.ofNullable(get(name)).map(value -> Api.field(name, value));
    }

    /** When the change ends, by its {@code for}. */
    long endMillis() {
        return endMillis("for", "Give a time above zero, or leave it out for a change that lasts.");
    }

    long endMillis(String name, String ifZero) {
        Setting setting = setting(name).orElse(null);
        if (setting == null) {
            return Layers.FOR_EVER;
        }
        long millis = setting.millis(Periods.LONGEST);
        if (millis == 0) {
            throw setting.invalid(ifZero);
        }
        return clock.millis() + millis;
    }

    /** Of a DELETE, which its {@code field} and {@code temporary} narrow. */
    Edit.Action dropAction() {
        return flag("temporary") || has("field") ? Edit.Action.DROP : Edit.Action.CLEAR;
    }

    /**
     * What a DELETE does to an entry that can have these fields. Of {@code plans}, a single one can be named, as in
     * {@code plans.paid}.
     */
    UnaryOperator<Layers> dropping(List<String> known) {
        boolean onlyTemporary = flag("temporary");
        Setting given = setting("field").orElse(null);
        if (given == null) {
            return layers -> layers.without(key -> true, onlyTemporary);
        }
        List<String> ids = given.someItems().stream().map(Names::id).toList();
        for (String id : ids) {
            if (known.stream()
                    .noneMatch(name -> covers(Names.id(name), id) && (name.equals("plans") || !id.contains(".")))) {
                throw given.invalid("Use one of: " + String.join(", ", known) + ".");
            }
        }
        return layers -> layers.without(key -> ids.stream().anyMatch(id -> covers(id, Names.id(key))), onlyTemporary);
    }

    /** Whether it is a preview, or follows one. */
    boolean isPreviewed() {
        return preview || has("confirm");
    }

    /** What a preview gave as {@code confirm} becomes the edit's id. */
    Submission submission() {
        String id = Objects.requireNonNullElse(get("confirm"), UUID.randomUUID().toString());
        return new Submission(principal, id, this::goesAhead);
    }

    void set(Kind kind, String id, UnaryOperator<Layers> change) {
        editor.edit(kind, id, Edit.Action.SET, change, submission());
    }

    void drop(Kind kind, String id, UnaryOperator<Layers> change) {
        editor.edit(kind, id, dropAction(), change, submission());
    }

    /** Each endpoint has its own access, so neither undoes what the other did. */
    View undo(String endpoint) {
        if (fields.keySet().stream().anyMatch(name -> !name.equals("undo") && !OF_EVERY_WRITE.contains(name))) {
            throw new InvalidSettingException("The body has undo and another field.", "Give undo alone.");
        }
        String id = Objects.requireNonNull(get("undo"));
        if (editor.history().stream().noneMatch(edit -> edit.id().equals(id))) {
            // Behind a load balancer, another instance may have made it a moment ago.
            editor.refresh();
        }
        Edit edit = editor.history().stream()
                .filter(it -> it.id().equals(id) && EditViews.endpointOf(it).equals(endpoint))
                .findAny()
                .orElseThrow(() -> Api.notFound("change", id, "Take its id and its undoAt from the history."));
        editor.undo(edit, submission());
        return edit.forInstance() ? reply(View.of("undone", id), THIS_INSTANCE) : reply(View.of("undone", id));
    }

    /** For a write that reached every instance that there is. */
    View reply(View view) {
        return reply(view, editor.isShared() ? "every instance" : THIS_INSTANCE + ": there is no Redis");
    }

    /** The view with whom the write reached, or in its place what a preview has found. */
    View reply(View view, String appliesTo) {
        return previewed != null ? view(previewed) : view.with("appliesTo", appliesTo);
    }

    /** {@code revert} has the fields to delete instead, where the write only goes back to the configured values. */
    private View view(Forecast forecast) {
        Edit edit = forecast.edit();
        View latest = editor.history().stream()
                .filter(it -> it.field().equals(edit.field()) && it.action() != Edit.Action.RESET)
                .filter(it -> !it.forInstance() || (edit.forInstance() && editor.canUndo(it)))
                .findFirst()
                .map(it -> EditViews.of(it, false))
                .orElse(null);
        return View.of("confirm", edit.id() + "." + forecast.basis())
                .with("effects", forecast.effects().stream().map(EditViews::of).toList())
                .with("afresh", forecast.afresh())
                .with("revert", forecast.revert())
                .with("shared", editor.isShared() && !edit.forInstance())
                .with("latest", latest);
    }

    private boolean goesAhead(Supplier<Forecast> forecast) {
        String confirm = get("confirm");
        if (preview) {
            previewed = forecast.get();
        } else if (confirm != null && !confirm.endsWith("." + forecast.get().basis())) {
            throw new Api.Refused(
                    HttpStatus.PRECONDITION_FAILED,
                    "This has changed since the preview. Nothing was changed now, so preview it again.");
        }
        return !preview;
    }

    private boolean flag(String name) {
        return setting(name).map(Setting::flag).orElse(false);
    }

    private static boolean covers(String field, String key) {
        return key.equals(field) || key.startsWith(field + ".");
    }
}
