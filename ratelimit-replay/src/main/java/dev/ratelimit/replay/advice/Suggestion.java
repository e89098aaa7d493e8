package dev.ratelimit.replay.advice;

import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Limits;
import dev.ratelimit.internal.model.RuleSpec;
import dev.ratelimit.internal.text.Names;
import dev.ratelimit.replay.run.Application;
import dev.ratelimit.replay.run.Configuration;
import dev.ratelimit.replay.run.Result;
import dev.ratelimit.replay.run.RuleResult;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * The smallest round limits that leave a share of each rule's callers unrefused.
 *
 * @param lines to paste into a YAML or a properties file
 * @param rules what a replay of the whole log with these lines gave
 */
public record Suggestion(String unrefused, List<String> lines, List<Check> rules) {

    /** Callers are tried one by one, so this is not confirmed where they compete, as for the places to wait in. */
    public record Check(
            String name,
            long refused,
            long clients,
            long clientsRefused,
            boolean confirmed,
            List<RuleResult.Caller> mostRefused) {}

    public static List<Suggestion> of(
            Configuration configuration, Histories histories, Function<Configuration, Result> replay) {
        List<Needs> needs = needs(configuration, histories);
        List<String> cautions = cautions(histories);
        Map<List<String>, Result> replayed = new HashMap<>();
        List<Suggestion> suggestions = new ArrayList<>();
        for (Target target : Target.values()) {
            List<String> lines = new ArrayList<>();
            List<RuleSpec> layers = new ArrayList<>();
            for (int i = 0; i < needs.size(); i++) {
                Group group = histories.groups().get(i);
                Optional<String> limits =
                        needs.get(i).smallest(target).map(found -> withUnjudged(found, group, histories));
                if (limits.isEmpty()) {
                    lines.add("# " + group.property() + " cannot be large enough with "
                            + Names.of(group.rule().algorithm()));
                } else if (!limits.get().isEmpty()) {
                    lines.add(group.property() + ": " + limits.get());
                    layers.add(group.layer(limits.get()));
                }
            }
            Collections.sort(lines);
            lines.addAll(cautions);
            Result result = replayed.computeIfAbsent(lines, same -> replay.apply(configuration.with(layers)));
            suggestions.add(new Suggestion(target.share, lines, checks(result, target)));
        }
        return suggestions;
    }

    private static List<String> cautions(Histories histories) {
        return histories.groups().stream()
                .flatMap(group -> group.typedLimits().stream())
                .filter(histories::isTooShortFor)
                .map(limit -> "# The log is too short to size a limit such as " + limit
                        + ". Callers will need more than is suggested for that period.")
                .distinct()
                .sorted()
                .toList();
    }

    /** One for each group, in their order. */
    private static List<Needs> needs(Configuration configuration, Histories histories) {
        long[] callers = new long[histories.groups().size()];
        histories.forEach("Counting callers", (history, group) -> callers[group]++);
        Application application = new Application(configuration, List.of());
        List<Needs> needs = new ArrayList<>();
        for (Group group : histories.groups()) {
            List<Ladder> ladders = group.typedLimits().stream()
                    .filter(histories::canJudge)
                    .map(limit -> new Ladder(configuration, application, group, limit))
                    .toList();
            needs.add(new Needs(ladders, callers[needs.size()]));
        }
        histories.forEach("Trying limits", (history, group) -> needs.get(group).add(history));
        return needs;
    }

    /** Empty if there was nothing to find, as under {@code unlimited}. */
    private static String withUnjudged(List<Limit> found, Group group, Histories histories) {
        Stream<Limit> kept = group.typedLimits().stream().filter(limit -> !histories.canJudge(limit));
        return found.isEmpty()
                ? ""
                : new Limits(Stream.concat(found.stream(), kept).toList(), false).toString();
    }

    private static List<Check> checks(Result result, Target target) {
        return result.rules().stream()
                .filter(rule -> rule.matched() > 0)
                .map(rule -> new Check(
                        rule.name(),
                        rule.refused(),
                        rule.clients(),
                        rule.clientsRefused(),
                        rule.clientsRefused() <= target.mayRefuse(rule.clients()),
                        rule.mostRefused()))
                .toList();
    }
}
