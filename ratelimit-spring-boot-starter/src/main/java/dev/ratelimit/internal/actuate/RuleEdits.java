package dev.ratelimit.internal.actuate;

import dev.ratelimit.internal.live.Kind;
import dev.ratelimit.internal.live.Layers;
import dev.ratelimit.internal.live.LiveEditor;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.springframework.util.StringUtils;

/** Changes rules and plans for the whole fleet. */
record RuleEdits(LivePolicy policies, LiveEditor editor) {

    private static final List<String> RULE_KEYS = Stream.of(Field.values())
            .filter(field -> field != Field.PROGRAMMATIC)
            .map(Names::of)
            .toList();
    private static final List<String> PLAN_KEYS = List.of("limit", "extends");
    /** As a body spells them. */
    static final List<String> RULE_FIELDS = Stream.concat(RULE_KEYS.stream().map(Api::fieldName), Stream.of("plans"))
            .toList();

    /** Lays fields over a rule, or creates one if they include a path. */
    void overrideRule(String name, Write write) {
        long end = write.endMillis();
        if (write.has("extends")) {
            throw new InvalidSettingException(
                    "Only a plan has the field 'extends'.", "Post it to ratelimit/plans/{name}.");
        }
        Map<String, String> changes = write.values(RULE_KEYS);
        write.setting("plans").ifPresent(plans -> changes.putAll(planLimits(plans)));
        if (changes.isEmpty()) {
            throw new InvalidSettingException(
                    "The body has no known field.", "Use any of: " + String.join(", ", RULE_FIELDS) + ".");
        }
        write.set(
                Kind.RULE,
                Names.id(name),
                existing -> laidOver(existing, name, withOtherKinds(changes, existing, end), end));
    }

    /** Sets a plan's limit, its parent or both, and keeps what is not given. */
    void overridePlan(String name, Write write) {
        long end = write.endMillis();
        Map<String, String> changes = write.values(PLAN_KEYS);
        if (changes.isEmpty() || RULE_FIELDS.stream().anyMatch(field -> write.has(field) && !field.equals("limit"))) {
            throw new InvalidSettingException("A plan has two fields, limit and extends.", "Give those and no other.");
        }
        Plan existing = policies.rules().plan(name);
        changes.put("name", existing != null ? existing.name() : Setting.checkedName(name, "The plan"));
        write.set(Kind.PLAN, Names.id(name), layers -> layers.with(withOtherKinds(changes, layers, end), end));
    }

    void drop(Kind kind, String name, Write write) {
        RuleSet configured = policies.configured();
        boolean known = (kind == Kind.RULE ? configured.rule(name) : configured.plan(name)) != null;
        UnaryOperator<Layers> drop = write.dropping(kind == Kind.RULE ? RULE_FIELDS : PLAN_KEYS);
        write.drop(kind, Names.id(name), existing -> {
            if (!known && !policies.has(kind, Names.id(name))) {
                throw Api.notFound(Names.of(kind), name, "");
            }
            return drop.apply(existing);
        });
    }

    /** What is left of a rule that a deploy removed does not count. */
    private Layers laidOver(Layers existing, String name, Map<String, String> changes, long endMillis) {
        Rule configured = policies.configured().rule(name);
        String created = existing.values().get("created");
        Map<String, String> values = new HashMap<>(changes);
        if (configured != null || created != null) {
            values.put("name", existing.values().getOrDefault("name", configured == null ? name : configured.name()));
            values.compute("created", (key, none) -> created);
            return existing.with(values, endMillis);
        } else if (!changes.containsKey(Names.of(Field.PATH))) {
            throw Api.notFound("rule", name, "GET ratelimit lists the rules. To create one, give it a path.");
        }
        // A generation only then, so that a rule keeps its counts when it moves into the configuration.
        boolean hadNamesake = editor.history().stream()
                .anyMatch(edit -> edit.kind() == Kind.RULE && edit.subject().equals(Names.id(name)));
        values.put("created", hadNamesake ? UUID.randomUUID().toString().substring(0, 8) : "true");
        values.put("name", Setting.checkedName(name, "The rule"));
        return Layers.NONE.with(values, endMillis);
    }

    /** A limit replaces only the kinds that it names, also of an earlier live limit that lasts at least as long. */
    private static Map<String, String> withOtherKinds(Map<String, String> changes, Layers existing, long endMillis) {
        Map<String, String> merged = new HashMap<>(changes);
        existing.at(endMillis - 1).values().forEach((key, earlier) -> {
            String text = changes.get(key);
            if (text != null && (key.equals("limit") || key.startsWith(RuleSpec.PLAN_PREFIX))) {
                Limits limits = LimitsParser.parse(Api.field(key, text));
                Limits left = limits.leftOf(parsedOrNone(earlier));
                merged.put(key, left.equals(Limits.UNLIMITED) ? text : limits + ", " + left);
            }
        });
        return merged;
    }

    /** A damaged limit must not stand in the way of its repair. */
    private static Limits parsedOrNone(String text) {
        try {
            return LimitsParser.parse(Api.field("limit", text));
        } catch (InvalidSettingException damaged) {
            return Limits.UNLIMITED;
        }
    }

    private static Map<String, String> planLimits(Setting setting) {
        Map<String, String> limits = new HashMap<>();
        for (String pair : StringUtils.tokenizeToStringArray(setting.text(), ";")) {
            String[] sides = pair.split("=", 2);
            if (sides.length < 2) {
                throw setting.invalid("Write PLAN=LIMIT, separated by semicolons, such as paid=50/s;free=10/s.");
            }
            String plan = Setting.checkedName(sides[0].strip(), "A plan in 'plans'");
            limits.put(RuleSpec.PLAN_PREFIX + Names.id(plan), sides[1].strip());
        }
        return limits;
    }
}
