package dev.ratelimit.internal.live;

import static dev.ratelimit.internal.live.Layers.setting;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Networks;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.rules.LimitsParser;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What operators have changed about one rule, plan, client or block, or about the switches.
 *
 * @param layers those that have not ended; none if there is no such entry, or its text cannot be read
 * @param problem why it is damaged. It is then reported, and never applied
 */
record Entry(String field, Layers layers, @Nullable String problem) {

    /** What became of one entry. */
    record Change(Entry before, Entry after) {}

    static Entry of(String field, Layers layers) {
        Entry entry = new Entry(field, layers, null);
        try {
            if (!layers.isEmpty()) {
                entry.check();
            }
            return entry;
        } catch (InvalidSettingException e) {
            return new Entry(field, layers, e.getMessage());
        }
    }

    Kind kind() {
        return Objects.requireNonNull(Kind.of(field));
    }

    boolean exists() {
        return !layers.isEmpty() || isDamaged();
    }

    boolean isDamaged() {
        return problem != null;
    }

    /** What is left of it at that time. */
    Entry at(long millis) {
        return nextEndMillis() > millis ? this : of(field, layers.at(millis));
    }

    long nextEndMillis() {
        return layers.ends().min().orElse(Layers.FOR_EVER);
    }

    /** Of a rule or plan. */
    String name() {
        return value("name").text();
    }

    /** Null unless an operator made the rule; then {@code true}, or its generation if the name is not new. */
    @Nullable
    String created() {
        return layers.values().get("created");
    }

    RuleSpec toSpec() {
        Map<Field, Setting> fields = new EnumMap<>(Field.class);
        Map<String, Setting> plans = new HashMap<>();
        Map<String, String> settings = layers.settings();
        for (String key : settings.keySet()) {
            Setting setting = setting(settings, key);
            if (key.startsWith(RuleSpec.PLAN_PREFIX)) {
                plans.put(Names.id(key.substring(RuleSpec.PLAN_PREFIX.length())), setting);
            } else {
                fields.put(setting.choice(key, Field.class), setting);
            }
        }
        String created = created();
        return new RuleSpec(
                name(), fields, plans, null, created != null && created.matches("\\p{XDigit}{8}") ? created : "");
    }

    /** A key that is missing leaves the configured value. An empty {@code extends} is no parent. */
    Plan toPlan(RuleSet configured) {
        Map<String, String> values = layers.values();
        Plan plan = configured.plan(name());
        if (values.containsKey("limit")) {
            plan = LimitsParser.plan(name(), value("limit")).over(plan);
        } else if (plan == null) {
            throw new InvalidSettingException("That plan does not exist.", "To create it, give it a limit too.");
        }
        return plan.extending(values.containsKey("extends") ? value("extends") : null);
    }

    Policy.Assignment toAssignment() {
        return new Policy.Assignment(value("label").text(), value("plan").text());
    }

    Policy.Ban toBan() {
        return new Policy.Ban(
                value("label").text(),
                untilMillis(),
                Digest.ofHandle(layers.values().getOrDefault("folded", "")));
    }

    /** Of a client's or a block's ban. */
    long untilMillis() {
        return value("until").number(0, Long.MAX_VALUE);
    }

    /** Null unless it is stored under a handle. */
    @Nullable
    Digest client() {
        return Digest.ofHandle(Kind.id(field));
    }

    /** Null unless it is stored under a block, in that block's one spelling. */
    Networks.@Nullable Block block() {
        Networks.Block block = Networks.Block.parse(Kind.id(field));
        return block != null && block.toString().equals(Kind.id(field)) ? block : null;
    }

    private Setting value(String key) {
        return setting(layers.values(), key);
    }

    /** What can be checked without the other entries. */
    private void check() {
        Map<String, String> values = layers.values();
        Layers.checkLength(Layers.encode(values));
        Kind kind = kind();
        if ((kind == Kind.ASSIGNMENT || kind == Kind.BAN) && client() == null) {
            throw new InvalidSettingException("It is not stored under a client's handle.", "Delete it in the store.");
        } else if (kind == Kind.NETWORK_BAN && block() == null) {
            throw new InvalidSettingException("It is not stored under a CIDR block.", "Delete it in the store.");
        } else if (kind == Kind.RULE && created() != null && !values.containsKey("path")) {
            throw new InvalidSettingException(
                    "The rule was created live, and has no path.", "Give it one, or delete the rule.");
        }
        switch (kind) {
            case RULE, PLAN -> checkName();
            case ASSIGNMENT -> toAssignment();
            case BAN -> toBan();
            case NETWORK_BAN -> untilMillis();
            case SWITCHES -> Switches.of(values);
        }
    }

    /** Under any other name, an entry would change a rule or plan that is not its own. */
    private void checkName() {
        if (!Names.id(name()).equals(Names.id(Kind.id(field)))) {
            throw value("name").invalid("Use the name that it is stored under.");
        }
        Setting.checkedName(name(), "The entry");
    }
}
