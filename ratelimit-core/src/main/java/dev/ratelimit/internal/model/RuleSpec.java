package dev.ratelimit.internal.model;

import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.internal.text.Setting;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rule as it was typed, in one layer or several merged.
 *
 * @param plans limits by plan id
 * @param configured the rule beneath its live changes; null if it has none
 * @param generation keeps the counts of a created rule from those of an earlier one of its name; mostly empty
 */
public record RuleSpec(
        String name,
        Map<Field, Setting> fields,
        Map<String, Setting> plans,
        @Nullable RuleSpec configured,
        String generation) {

    /** Begins the key of a limit for one plan. */
    public static final String PLAN_PREFIX = "plans.";

    private static final String GENERATION = "~";

    public RuleSpec(String name, Map<Field, Setting> fields, Map<String, Setting> plans) {
        this(name, fields, plans, null, "");
    }

    public String id() {
        return Names.id(name);
    }

    /** What its buckets are named after. */
    public String countedAs() {
        return generation.isEmpty() ? id() : id() + GENERATION + generation;
    }

    /** Its name in the fleet's records. */
    public String recordedAs() {
        return generation.isEmpty() ? name : name + GENERATION + generation;
    }

    public static String nameIn(String recordedAs) {
        return recordedAs.split(GENERATION, -1)[0];
    }

    public Optional<Setting> get(Field field) {
        return Optional.ofNullable(fields.get(field));
    }

    /** By key, as in properties: {@code max-wait}, {@code plans.paid}. */
    public Map<String, String> settings() {
        Map<String, String> values = new TreeMap<>();
        fields.forEach((field, setting) -> values.put(Names.of(field), String.join(", ", setting.values())));
        plans.forEach((id, setting) -> values.put(PLAN_PREFIX + id, setting.text()));
        return values;
    }

    public RuleSpec withoutLiveChanges() {
        return configured == null ? this : configured;
    }

    /** The rule's limit for that plan or its nearest ancestor, else the rule's limit, else the plan's. */
    public Setting limitOf(Plan plan) {
        return ownLimit(plan).orElse(plan.setting());
    }

    /** Empty where the rule takes the plan's limit. */
    public Optional<Setting> ownLimit(Plan plan) {
        return planLimit(plan).or(() -> get(Field.LIMIT));
    }

    /** The rule's limit for that plan or its nearest ancestor. */
    public Optional<Setting> planLimit(Plan plan) {
        // A live limit for a parent must not take from a plan the limit that is its own.
        boolean inherits = configured == null
                || configured.ownLimit(plan).isPresent()
                || get(Field.LIMIT).isPresent();
        return Stream.concat(Stream.of(plan.id()), inherits ? plan.ancestors().stream() : Stream.empty())
                .flatMap(id -> Stream.ofNullable(plans.get(id)))
                .findFirst();
    }

    /** This rule with another layer on top, field by field. */
    public RuleSpec overriddenBy(RuleSpec top) {
        Map<Field, Setting> mergedFields = new HashMap<>(fields);
        mergedFields.putAll(top.fields);
        Map<String, Setting> mergedPlans = new HashMap<>(plans);
        mergedPlans.putAll(top.plans);
        boolean live = Stream.concat(top.fields.values().stream(), top.plans.values().stream())
                .anyMatch(setting -> setting.layer() == Setting.Layer.LIVE);
        return new RuleSpec(name, mergedFields, mergedPlans, live ? withoutLiveChanges() : configured, generation);
    }

    /** A failure that blames the field if it was set, and otherwise the rule. */
    public InvalidSettingException invalid(Field field, String action) {
        return get(field)
                .map(setting -> setting.invalid(action))
                .orElseGet(() ->
                        new InvalidSettingException("Rule '" + name + "' has no " + Names.of(field) + ".", action));
    }

    /** The fields of a rule. Its limits per plan are kept beside them. */
    public enum Field {
        PATH,
        EXCLUDE,
        METHOD,
        WHEN,
        UNLESS,
        PROGRAMMATIC,
        KEY,
        LIMIT,
        ALGORITHM,
        COST,
        COUNT,
        MAX_WAIT,
        BAN,
        SHADOW,
        ENABLED,
        ON_STORE_FAILURE,
        STATUS,
        NOTIFY_AT,
        TOLERANCE
    }
}
