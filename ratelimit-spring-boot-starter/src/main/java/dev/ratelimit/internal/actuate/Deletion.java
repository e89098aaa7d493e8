package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What a DELETE takes out of an entry.
 *
 * @param field one or a list; null for all of them
 */
record Deletion(@Nullable String field, boolean onlyTemporary) {

    static Deletion of(@Nullable String field, @Nullable String temporary) {
        return new Deletion(
                field,
                temporary != null && Replies.field("temporary", temporary).flag());
    }

    Edit.Action action() {
        return field == null && !onlyTemporary ? Edit.Action.CLEAR : Edit.Action.DROP;
    }

    /** For an entry that can have these fields. Of {@code plans}, a single one can be named, as in {@code plans.paid}. */
    UnaryOperator<Layers> from(Stream<String> fields) {
        if (field == null) {
            return layers -> layers.without(key -> true, onlyTemporary);
        }
        List<String> known = fields.toList();
        Setting given = Replies.field("field", field);
        List<String> ids = given.someItems().stream().map(Names::id).toList();
        for (String id : ids) {
            if (known.stream()
                    .noneMatch(name -> covers(Names.id(name), id) && (name.equals("plans") || !id.contains(".")))) {
                throw given.invalid("Use one of: " + String.join(", ", known) + ".");
            }
        }
        return layers -> layers.without(key -> ids.stream().anyMatch(id -> covers(id, Names.id(key))), onlyTemporary);
    }

    private static boolean covers(String field, String key) {
        return key.equals(field) || key.startsWith(field + ".");
    }
}
