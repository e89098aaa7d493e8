package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Field;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.support.Releases;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What tells this instance from the others: its id, its release and the fingerprint of its configured rules. */
public final class Self {

    // The variable, because looking the name up can wait for DNS. The suffix tells a restart from its predecessor.
    private final String id =
            Objects.requireNonNullElse(System.getenv("HOSTNAME"), "instance").replaceAll("[^\\w.-]", "") + "-"
                    + UUID.randomUUID().toString().substring(0, 8);
    private final String release =
            Releases.of(Self.class, "dev.ratelimit", "ratelimit-core").orElse("unknown");
    private final Supplier<RuleSet> configured;
    private @Nullable RuleSet fingerprinted;
    private String fingerprint = "";

    public Self(Supplier<RuleSet> configured) {
        this.configured = configured;
    }

    public String id() {
        return id;
    }

    public String release() {
        return release;
    }

    /** The same wherever the same rules and plans are configured, in whatever order and from whatever source. */
    public synchronized String fingerprint() {
        RuleSet rules = configured.get();
        if (!rules.equals(fingerprinted)) {
            Map<String, Object> all = new TreeMap<>();
            rules.plans().forEach(plan -> all.put("plan " + plan.id(), plan.limits()));
            rules.rules().forEach(rule -> all.put("rule " + rule.id(), describe(rule)));
            long hash = Key.of(KeyValue.id(all.toString())).digest().high();
            fingerprint = HexFormat.of().toHexDigits(hash).substring(0, 12);
            fingerprinted = rules;
        }
        return fingerprint;
    }

    private static List<Object> describe(Rule rule) {
        Map<String, Object> limits = new TreeMap<>();
        rule.byPlan().forEach((plan, given) -> limits.put(plan, given.stated()));
        Map<Field, String> typed = new TreeMap<>();
        rule.spec()
                .fields()
                .forEach((field, setting) ->
                        typed.put(field, String.join(",", setting.values()).replaceAll("\\s", "")));
        // These count by the value in force, which a setting outside the rule can decide.
        typed.remove(Field.LIMIT);
        typed.remove(Field.ON_STORE_FAILURE);
        typed.remove(Field.TOLERANCE);
        return List.of(
                typed,
                limits,
                rule.withoutPlan() == null ? "" : rule.limits(null).stated(),
                rule.onStoreFailure(),
                rule.tolerance());
    }
}
