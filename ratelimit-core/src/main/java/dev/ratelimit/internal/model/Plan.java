package dev.ratelimit.internal.model;

import dev.ratelimit.internal.text.Setting;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Named limits that callers are on.
 *
 * @param setting where the limits were typed
 * @param parent the plan that this one extends, as typed: null if nothing was said, and empty for none
 * @param ancestors the ids of its parent and so on upwards, once it is in a {@link RuleSet}
 */
public record Plan(
        String name,
        String id,
        Limits limits,
        Setting setting,
        @Nullable Setting parent,
        List<String> ancestors) {

    public Plan extending(@Nullable Setting other) {
        return new Plan(name, id, limits, setting, other, List.of());
    }

    /** With the kinds of limit that it does not name taken from another. */
    public Plan over(@Nullable Plan beneath) {
        return beneath == null ? this : new Plan(name, id, limits.over(beneath.limits), setting, parent, ancestors);
    }

    public Plan withAncestors(List<String> ids) {
        return new Plan(name, id, limits, setting, parent, ids);
    }
}
