package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Edit;
import dev.ratelimit.internal.live.Entry;
import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.live.Submission;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.HashMap;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.util.StringUtils;

/** Changes rules and plans for the whole fleet. */
final class RuleEdits {

    private final LivePolicy policies;
    private final LiveEditor editor;

    RuleEdits(LivePolicy policies, LiveEditor editor) {
        this.policies = policies;
        this.editor = editor;
    }

    /** Lays fields over a rule, or creates one if they include a path. */
    void overrideRule(
            String name, Map<Field, String> fields, @Nullable String plans, long endMillis, Submission submission) {
        Map<String, String> changes = new HashMap<>(plans == null ? Map.of() : planLimits(plans));
        fields.forEach((field, value) -> changes.put(Names.of(field), value));
        if (changes.isEmpty()) {
            throw new InvalidSettingException(
                    "The body has no known field.",
                    "Use any of: " + ruleFields().collect(Collectors.joining(", ")) + ".");
        }
        editor.edit(
                Kind.RULE,
                Names.id(name),
                Edit.Action.SET,
                existing -> laidOver(existing, name, withOtherKinds(changes, existing, endMillis), endMillis),
                submission);
    }

    /** The limit in a body for a plan, which must have that, a parent or both, and nothing else. */
    static @Nullable String planLimit(RuleFields fields, @Nullable String plans, @Nullable String parent) {
        String limit = fields.values().get(Field.LIMIT);
        if ((limit == null && parent == null) || fields.values().size() > (limit == null ? 0 : 1) || plans != null) {
            throw new InvalidSettingException("A plan has two fields, limit and extends.", "Give those and no other.");
        }
        return limit;
    }

    /** Sets a plan's limit, its parent or both, and keeps what is not given. */
    void overridePlan(
            String name, @Nullable String limit, @Nullable String parent, long endMillis, Submission submission) {
        Plan existing = policies.rules().plan(name);
        Entry entry = new Entry.PlanOverride(
                existing != null ? existing.name() : Setting.checkedName(name, "The plan"), limit, parent);
        editor.edit(
                Kind.PLAN,
                Names.id(name),
                Edit.Action.SET,
                layers -> layers.with(withOtherKinds(entry.values(), layers, endMillis), endMillis),
                submission);
    }

    void drop(Kind kind, String name, Deletion deletion, Submission submission) {
        RuleSet configured = policies.configured();
        boolean known = (kind == Kind.RULE ? configured.rule(name) : configured.plan(name)) != null;
        UnaryOperator<Layers> drop = deletion.from(kind == Kind.RULE ? ruleFields() : Stream.of("limit", "extends"));
        editor.edit(
                kind,
                Names.id(name),
                deletion.action(),
                existing -> {
                    if (!known && !policies.has(kind, Names.id(name))) {
                        throw new Replies.NotFound(Names.of(kind), name);
                    }
                    return drop.apply(existing);
                },
                submission);
    }

    /** What is left of a rule that a deploy removed does not count. */
    private Layers laidOver(Layers existing, String name, Map<String, String> changes, long endMillis) {
        Rule configured = policies.configured().rule(name);
        String created = existing.values().get("created");
        if (configured != null || created != null) {
            String known = existing.values().getOrDefault("name", configured == null ? name : configured.name());
            return existing.with(new Entry.RuleOverride(known, created, changes).values(), endMillis);
        } else if (changes.containsKey(Names.of(Field.PATH))) {
            // Only then, so that a rule keeps its counts when it moves into the configuration.
            boolean hadNamesake = editor.history().stream()
                    .anyMatch(edit -> edit.kind() == Kind.RULE && edit.subject().equals(Names.id(name)));
            String generation = hadNamesake ? UUID.randomUUID().toString().substring(0, 8) : "true";
            return Layers.NONE.with(
                    new Entry.RuleOverride(Setting.checkedName(name, "The rule"), generation, changes).values(),
                    endMillis);
        }
        throw new Replies.NotFound("rule", name, "GET ratelimit lists the rules. To create one, give it a path.");
    }

    /** A limit replaces only the kinds that it names, also of an earlier live limit that lasts at least as long. */
    private static Map<String, String> withOtherKinds(Map<String, String> changes, Layers existing, long endMillis) {
        Map<String, String> merged = new HashMap<>(changes);
        existing.at(endMillis - 1).values().forEach((key, earlier) -> {
            String text = changes.get(key);
            if (text != null && (key.equals("limit") || key.startsWith(Entry.RuleOverride.PLAN_PREFIX))) {
                Limits limits = LimitsParser.parse(Replies.field(key, text));
                Limits left = limits.leftOf(parsedOrNone(earlier));
                merged.put(key, left.equals(Limits.UNLIMITED) ? text : limits + ", " + left);
            }
        });
        return merged;
    }

    /** A damaged limit must not stand in the way of its repair. */
    private static Limits parsedOrNone(String text) {
        try {
            return LimitsParser.parse(Replies.field("limit", text));
        } catch (InvalidSettingException damaged) {
            return Limits.UNLIMITED;
        }
    }

    private static Stream<String> ruleFields() {
        return Stream.concat(RuleFields.names(), Stream.of("plans"));
    }

    private static Map<String, String> planLimits(String text) {
        Setting setting = Replies.field("plans", text);
        Map<String, String> limits = new HashMap<>();
        for (String pair : StringUtils.tokenizeToStringArray(setting.text(), ";")) {
            String[] sides = pair.split("=", 2);
            if (sides.length < 2) {
                throw setting.invalid("Write PLAN=LIMIT, separated by semicolons, such as paid=50/s;free=10/s.");
            }
            limits.put(
                    Entry.RuleOverride.PLAN_PREFIX
                            + Names.id(Setting.checkedName(sides[0].strip(), "A plan in 'plans'")),
                    sides[1].strip());
        }
        return limits;
    }
}
