package dev.ratelimit.internal.live;

import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.model.RuleSpec;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an edit does to what is in force, now and as each temporary change ends.
 *
 * @param afresh the rules under which someone gets a new bucket, and so loses what they have spent
 * @param revert the keys to drop instead, where the edit only goes back to what lies beneath its entry
 * @param basis stands for what the edit started from
 */
public record Forecast(Edit edit, List<Effect> effects, List<String> afresh, List<String> revert, String basis) {

    /** One field's values over time. It is a rule's, or else the entry's own. */
    public record Effect(@Nullable String rule, String field, List<Stage> before, List<Stage> after) {}

    /** The value is null where there is none, and the last stage has no end. */
    public record Stage(@Nullable String value, @Nullable String until) {}

    private record Subject(@Nullable String rule, String field) {}

    /** What is in force at a time, if the entry has these layers. */
    private interface Outlook {
        Map<Subject, String> at(long millis, Layers layers);
    }

    /** Of a rule or a plan. {@code rulesAt} compiles, and other entries' changes end at {@code otherEnds}. */
    static Forecast ofRules(Edit edit, LongStream otherEnds, BiFunction<Long, Layers, RuleSet> rulesAt) {
        RuleSet before = rulesAt.apply(edit.atMillis(), edit.before());
        List<String> afresh = rulesAt.apply(edit.atMillis(), edit.after()).rules().stream()
                .filter(rule -> startsAfresh(before.rule(rule.name()), rule))
                .map(Rule::name)
                .toList();
        return of(edit, otherEnds, afresh, (millis, layers) -> {
            RuleSet rules = rulesAt.apply(millis, layers);
            return edit.kind() == Kind.RULE ? ofRule(edit.subject(), rules) : ofPlan(edit.subject(), rules);
        });
    }

    /** Of any other entry, which lies above the layers {@code beneath}. */
    static Forecast ofValues(Edit edit, Layers beneath) {
        // A ban carries its own end.
        LongStream banEnds = Stream.of(edit.before(), edit.after()).mapToLong(Forecast::bannedUntil);
        return of(edit, LongStream.concat(beneath.ends(), banEnds), List.of(), (millis, layers) -> {
            Map<Subject, String> facts = new LinkedHashMap<>();
            beneath.under(layers).at(millis).settings().forEach((key, value) -> {
                if (!key.equals("until")) {
                    facts.put(new Subject(null, key), value);
                }
            });
            return bannedUntil(layers) > millis ? Map.of(new Subject(null, "banned"), "true") : facts;
        });
    }

    private static Forecast of(Edit edit, LongStream otherEnds, List<String> afresh, Outlook outlook) {
        long now = edit.atMillis();
        NavigableMap<Long, Map<Subject, String>> before = new TreeMap<>();
        NavigableMap<Long, Map<Subject, String>> after = new TreeMap<>();
        Stream.of(LongStream.of(now), edit.before().ends(), edit.after().ends(), otherEnds)
                .flatMapToLong(times -> times.filter(time -> time >= now))
                .distinct()
                .forEach(time -> {
                    before.put(time, outlook.at(time, edit.before()));
                    after.put(time, outlook.at(time, edit.after()));
                });
        List<Effect> effects = Stream.concat(after.values().stream(), before.values().stream())
                .flatMap(facts -> facts.keySet().stream())
                .distinct()
                .map(it -> new Effect(it.rule, it.field, course(it, before), course(it, after)))
                .filter(effect -> !effect.before.equals(effect.after))
                .toList();
        List<String> keys = edit.keys();
        Layers dropped = edit.before().without(keys::contains, false);
        boolean goesBack = edit.action() == Edit.Action.SET
                && !dropped.equals(edit.before())
                && !edit.before().values().containsKey("created")
                && outlook.at(now, dropped).equals(after.get(now));
        String basis = Integer.toHexString((edit.before().encode() + before.get(now)).hashCode());
        return new Forecast(edit, effects, afresh, goesBack ? keys : List.of(), basis);
    }

    private static List<Stage> course(Subject subject, NavigableMap<Long, Map<Subject, String>> facts) {
        List<Stage> stages = new ArrayList<>();
        facts.forEach((time, then) -> {
            Map.Entry<Long, Map<Subject, String>> next = facts.higherEntry(time);
            if (next == null) {
                stages.add(new Stage(then.get(subject), null));
            } else if (!Objects.equals(then.get(subject), next.getValue().get(subject))) {
                stages.add(new Stage(
                        then.get(subject), Instant.ofEpochMilli(next.getKey()).toString()));
            }
        });
        return stages;
    }

    private static Map<Subject, String> ofRule(String id, RuleSet rules) {
        Map<Subject, String> facts = new LinkedHashMap<>();
        Rule rule = rules.rule(id);
        if (rule != null) {
            facts.put(new Subject(null, "state"), !rule.enabled() ? "off" : rule.shadow() ? "shadow" : "enforced");
            rule.spec().settings().forEach((key, value) -> {
                if (!value.isBlank() && !key.matches("enabled|shadow|limit|plans\\..*")) {
                    facts.put(new Subject(null, key), value);
                }
            });
            for (Plan plan : rules.plans()) {
                facts.put(
                        new Subject(null, RuleSpec.PLAN_PREFIX + plan.name()),
                        rule.limits(plan).stated().toString());
            }
        }
        return facts;
    }

    private static Map<Subject, String> ofPlan(String id, RuleSet rules) {
        Map<Subject, String> facts = new LinkedHashMap<>();
        Plan plan = rules.plan(id);
        if (plan != null) {
            facts.put(new Subject(null, "limit"), rules.regional(plan).toString());
            plan.ancestors().stream().limit(1).forEach(parent -> facts.put(new Subject(null, "extends"), parent));
            for (Rule rule : rules.rules()) {
                facts.put(
                        new Subject(rule.name(), "limit"),
                        rule.limits(plan).stated().toString());
            }
        }
        return facts;
    }

    private static boolean startsAfresh(@Nullable Rule before, Rule after) {
        return before != null
                && after.byPlan().entrySet().stream().anyMatch(plan -> {
                    Set<String> had = counted(before, before.byPlan().get(plan.getKey()));
                    return !had.isEmpty() && !had.containsAll(counted(after, plan.getValue()));
                });
    }

    /** A month takes its count along to a bucket of another name, and permits are never spent. */
    private static Set<String> counted(Rule rule, @Nullable PlanLimits limits) {
        return Stream.ofNullable(limits)
                .flatMap(it -> it.buckets().stream())
                .filter(bucket -> !bucket.holdsPermits())
                .map(bucket -> rule.key() + (bucket.isMonth() ? "month" : bucket.name()))
                .collect(Collectors.toSet());
    }

    private static long bannedUntil(Layers layers) {
        String until = layers.values().getOrDefault("until", "");
        return until.matches("\\d{1,18}") ? Long.parseLong(until) : 0;
    }
}
