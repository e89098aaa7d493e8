package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec.Field;
import dev.ratelimit.internal.support.Releases;
import dev.ratelimit.internal.text.InvalidSettingException;
import dev.ratelimit.internal.text.Setting;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** What tells this instance from the others: its id, its release, its application and the fingerprint of its configured rules. */
public final class Self {

    private static final String IN = " in ";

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

    /**
     * Tells apart applications that have no name, and so have one key prefix: their rules cannot, since a deploy may
     * change any of them. It is the class, and the title of its jar if it has one, where most builds put the project's name.
     */
    public static String application(Class<?> main) {
        String title = main.getPackage().getImplementationTitle();
        return title == null ? main.getName() : main.getName() + IN + title;
    }

    /** Throws if only some other application is running. Where both are, stopping one more instance would mend nothing. */
    static void refuseToShare(String own, List<Member> members, String store) {
        List<String> running = running(members);
        if (!running.isEmpty() && running.stream().noneMatch(other -> areOneApplication(own, other))) {
            throw new InvalidSettingException(
                    "Another application, " + Setting.printable(running.get(0)) + ", is running on this " + store
                            + ". Neither has a name, so they would share their buckets, bans and off switch.",
                    "Set spring.application.name, which gives this one keys of its own. If it is the same application "
                            + "renamed, or they are meant to share, set ratelimit.redis.key-prefix=rl:application.");
        }
    }

    /** A project stays the same when its main class moves. Outside a jar there is only the class to go by. */
    static boolean areOneApplication(String one, String other) {
        List<String> first = List.of(one.split(IN, 2));
        List<String> second = List.of(other.split(IN, 2));
        int best = Math.min(first.size(), second.size()) - 1;
        return first.get(best).equals(second.get(best));
    }

    private static List<String> running(List<Member> members) {
        return members.stream()
                .filter(member -> !member.isSilent())
                .map(member -> member.status().application())
                .filter(application -> !application.isEmpty())
                .toList();
    }
}
