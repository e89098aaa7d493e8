package dev.ratelimit.internal.live;

import static dev.ratelimit.internal.live.EntryFormat.setting;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** One thing that an operator has changed. */
public sealed interface Entry {

    /** As they are stored. */
    Map<String, String> values();

    /** What the layers say; null if there are none. Values that cannot be used are {@link Damaged}. */
    static @Nullable Entry of(Kind kind, String id, Layers layers) {
        if (layers.isEmpty()) {
            return null;
        }
        Map<String, String> values = layers.values();
        try {
            EntryFormat.checkLength(EntryFormat.encode(values));
            if ((kind == Kind.ASSIGNMENT || kind == Kind.BAN) && Digest.ofHandle(id) == null) {
                throw new InvalidSettingException(
                        "It is not stored under a client's handle.", "Delete it in the store.");
            }
            return switch (kind) {
                case RULE -> rule(id, values);
                case PLAN -> new PlanOverride(name(id, values), values.get("limit"), values.get("extends"));
                case ASSIGNMENT ->
                    new ClientPlan(new Policy.Assignment(
                            setting(values, "label").text(),
                            setting(values, "plan").text()));
                case BAN ->
                    new ClientBan(new Policy.Ban(
                            setting(values, "label").text(),
                            setting(values, "until").number(0, Long.MAX_VALUE),
                            Digest.ofHandle(values.getOrDefault("folded", ""))));
                case NETWORK_BAN ->
                    new NetworkBan(block(id), setting(values, "until").number(0, Long.MAX_VALUE));
                case SWITCHES -> new FleetSwitches(Switches.checked(values));
            };
        } catch (InvalidSettingException e) {
            return Damaged.by(e, values);
        }
    }

    private static Networks.Block block(String id) {
        Networks.Block block = Networks.Block.parse(id);
        if (block == null || !block.toString().equals(id)) {
            throw new InvalidSettingException("It is not stored under a CIDR block.", "Delete it in the store.");
        }
        return block;
    }

    private static Entry rule(String id, Map<String, String> values) {
        Map<String, String> settings = new TreeMap<>(values);
        settings.keySet().removeAll(EntryFormat.IDENTIFYING);
        if (values.containsKey("created") && !values.containsKey("path")) {
            throw new InvalidSettingException(
                    "The rule was created live, and has no path.", "Give it one, or delete the rule.");
        }
        return new RuleOverride(name(id, values), values.get("created"), settings);
    }

    /** Under any other name, an entry would change a rule or plan that is not its own. */
    private static String name(String id, Map<String, String> values) {
        Setting name = setting(values, "name");
        if (!Names.id(name.text()).equals(Names.id(id))) {
            throw name.invalid("Use the name that it is stored under.");
        }
        return Setting.checkedName(name.text(), "The entry");
    }

    /**
     * Settings laid over a configured rule.
     *
     * @param created null unless an operator made the rule; then {@code true}, or its generation if the name is not new
     * @param settings as in properties: {@code max-wait}, {@code plans.paid}
     */
    record RuleOverride(String name, @Nullable String created, Map<String, String> settings) implements Entry {

        public static final String PLAN_PREFIX = "plans.";

        @Override
        public Map<String, String> values() {
            Map<String, String> values = new TreeMap<>(settings);
            values.putAll(created != null ? Map.of("name", name, "created", created) : Map.of("name", name));
            return values;
        }

        /** A rule's settings, under the keys that an override of them would have. */
        public static Map<String, String> settingsOf(RuleSpec spec) {
            Map<String, String> values = new TreeMap<>();
            spec.fields().forEach((field, setting) -> values.put(Names.of(field), String.join(", ", setting.values())));
            spec.plans().forEach((id, setting) -> values.put(PLAN_PREFIX + id, setting.text()));
            return values;
        }

        RuleSpec toSpec() {
            Map<Field, Setting> fields = new EnumMap<>(Field.class);
            Map<String, Setting> plans = new HashMap<>();
            for (String key : settings.keySet()) {
                Setting setting = setting(settings, key);
                if (key.startsWith(PLAN_PREFIX)) {
                    plans.put(Names.id(key.substring(PLAN_PREFIX.length())), setting);
                } else {
                    fields.put(setting.choice(key, Field.class), setting);
                }
            }
            return new RuleSpec(
                    name, fields, plans, null, created != null && created.matches("\\p{XDigit}{8}") ? created : "");
        }
    }

    /**
     * A plan's limit and parent, in place of the configured ones or new.
     *
     * @param limit null leaves the configured one
     * @param parent null leaves the configured one, and empty is none
     */
    record PlanOverride(
            String name, @Nullable String limit, @Nullable String parent) implements Entry {

        @Override
        public Map<String, String> values() {
            Map<String, String> values = new TreeMap<>(Map.of("name", name));
            values.compute("limit", (field, none) -> limit);
            values.compute("extends", (field, none) -> parent);
            return values;
        }

        Plan toPlan(RuleSet configured) {
            Plan plan = limit == null
                    ? configured.plan(name)
                    : LimitsParser.plan(name, setting(values(), "limit")).over(configured.plan(name));
            if (plan == null) {
                throw new InvalidSettingException("That plan does not exist.", "To create it, give it a limit too.");
            }
            return plan.extending(parent == null ? null : setting(values(), "extends"));
        }
    }

    record ClientPlan(Policy.Assignment assignment) implements Entry {

        @Override
        public Map<String, String> values() {
            return Map.of("label", assignment.label(), "plan", assignment.plan());
        }
    }

    record ClientBan(Policy.Ban ban) implements Entry {

        @Override
        public Map<String, String> values() {
            String until = Long.toString(ban.untilMillis());
            return ban.folded() == null
                    ? Map.of("label", ban.label(), "until", until)
                    : Map.of(
                            "label",
                            ban.label(),
                            "until",
                            until,
                            "folded",
                            ban.folded().handle());
        }
    }

    record NetworkBan(Networks.Block block, long untilMillis) implements Entry {

        @Override
        public Map<String, String> values() {
            return Map.of("until", Long.toString(untilMillis));
        }
    }

    /** The fleet's mode, its scale, or both. */
    record FleetSwitches(Map<String, String> values) implements Entry {}

    /** Stored text that is none of the above. It is reported, and never applied. */
    record Damaged(Map<String, String> values, String problem) implements Entry {

        static Damaged by(InvalidSettingException cause, Map<String, String> values) {
            return new Damaged(values, cause.problem() + " " + cause.action());
        }
    }
}
