package dev.ratelimit.replay.report;

import dev.ratelimit.replay.advice.Peaks;
import dev.ratelimit.replay.advice.Suggestion;
import dev.ratelimit.replay.run.Comparison;
import dev.ratelimit.replay.run.RuleResult;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What a report says, and in which order. */
final class Outline {

    private static final DateTimeFormatter TIME =
            DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT).withZone(ZoneOffset.UTC);

    private static final int MOST_LOGS_NAMED = 5;

    private final List<Block> blocks = new ArrayList<>();

    private Outline() {}

    static List<Block> of(Report report) {
        Outline outline = new Outline();
        outline.summary(report);
        for (RuleResult rule : report.rules()) {
            outline.rule(
                    rule,
                    "",
                    report.peaks().stream()
                            .filter(peaks -> peaks.rule().equals(rule.name()))
                            .toList());
        }
        if (report.compare() != null) {
            outline.comparison(report, report.compare());
        }
        if (report.suggestions() != null) {
            report.suggestions().stream()
                    .filter(each -> !each.rules().isEmpty())
                    .forEach(outline::suggestion);
        }
        if (report.skipped() > 0) {
            outline.blocks.add(new Block.Heading("Lines that could not be read"));
            outline.say("Skipped: %,d of %,d. The first:", report.skipped(), report.lines());
            outline.blocks.add(new Block.Items(
                    report.firstSkipped().stream().map(Object::toString).toList()));
        }
        outline.blocks.add(new Block.Heading("What this replay cannot show"));
        outline.blocks.add(new Block.Items(
                report.notes().subList(report.warnings().size(), report.notes().size())));
        return outline.blocks;
    }

    static String number(long number) {
        return String.format(Locale.ROOT, "%,d", number);
    }

    static String time(Instant instant) {
        return TIME.format(instant);
    }

    private void summary(Report report) {
        boolean untried = report.rules().stream().allMatch(rule -> rule.matched() == 0);
        Stream<String> first = Stream.ofNullable(
                untried ? "No request met any rule, so this replay says nothing about your limits." : null);
        blocks.add(new Block.Warnings(
                Stream.concat(first, report.warnings().stream()).toList()));
        say(
                "%,d of %,d requests (%s) %s, from %s to %s UTC.%s%s%s%s",
                untried ? 0 : report.refused(),
                report.requests(),
                share(untried ? 0 : report.refused(), report.requests()),
                untried ? "met a rule" : "would have been refused",
                time(report.from()),
                time(report.to()),
                ifAny("From blocked addresses", report.blocked()),
                ifAny(
                        "Further refusals by rules in shadow",
                        report.rules().stream()
                                .filter(RuleResult::shadow)
                                .mapToLong(RuleResult::refused)
                                .sum()),
                ifAny("Left out, as the proxy answered them itself", report.answeredByProxy()),
                ifAny("Lines skipped", report.skipped()));
        List<String> logs = report.sources().logs();
        List<String> profiles = report.sources().profiles();
        say(
                "Log: %s%s. Configuration: %s%s.",
                logs.stream().limit(MOST_LOGS_NAMED).collect(Collectors.joining(", ")),
                logs.size() > MOST_LOGS_NAMED ? " and " + number(logs.size() - MOST_LOGS_NAMED) + " more" : "",
                report.sources().configuration(),
                profiles.isEmpty() ? "" : ", with the profile " + String.join(" and ", profiles));
        table(
                List.of("Rule", "Requests", "Refused", "Share", "Callers", "Callers refused", "Limit", "Algorithm"),
                report.rules().stream()
                        .filter(RuleResult::replayed)
                        .map(rule -> List.of(
                                rule.name() + (rule.shadow() ? " (shadow)" : ""),
                                number(rule.matched()),
                                number(rule.refused()),
                                share(rule.refused(), rule.matched()),
                                number(rule.clients()),
                                number(rule.clientsRefused()),
                                rule.limit(),
                                rule.algorithm())));
        blocks.add(new Block.Traffic(report.timeline()));
    }

    private void rule(RuleResult rule, String suffix, List<Peaks> peaks) {
        RuleResult.When when = rule.when();
        RuleResult.Delays delays = rule.delays();
        if (when == null && delays.requests() == 0 && peaks.isEmpty()) {
            return;
        }
        blocks.add(new Block.Heading("Rule " + rule.name() + suffix));
        if (when == null) {
            say("Nobody would have been refused.");
        }
        if (delays.requests() > 0) {
            say(
                    "Requests delayed: %,d, by %,d ms on average and %,d ms at most.",
                    delays.requests(), delays.meanMillis(), delays.longestMillis());
        }
        if (when != null) {
            say(
                    "Refusals ran from %s to %s. The worst minute began at %s and had %,d.",
                    time(when.first()), time(when.last()), time(when.worstMinute()), when.refusedInWorstMinute());
            blocks.add(new Block.Traffic(rule.timeline()));
            callers("Most refused", rule.mostRefused(), rule.clientsRefused());
        }
        peaks.forEach(each -> blocks.add(new Block.PeakRates(each, rule.clientsRefused())));
    }

    private void callers(String heading, List<RuleResult.Caller> listed, long refused) {
        int columns = listed.stream().allMatch(caller -> caller.plan().isEmpty()) ? 4 : 5;
        table(
                List.of(heading, "Requests", "Refused", "Last refused", "Plan").subList(0, columns),
                listed.stream()
                        .map(caller -> List.of(
                                        caller.client(),
                                        number(caller.requests()),
                                        number(caller.refused()),
                                        time(caller.lastRefused()),
                                        caller.plan())
                                .subList(0, columns)));
        if (refused > listed.size()) {
            say(
                    "And %,d more. To name them, add --top all%s.",
                    refused - listed.size(), listed.size() > 1000 ? ", and give Java a larger heap with -Xmx" : "");
        }
    }

    private void suggestion(Suggestion suggestion) {
        blocks.add(new Block.Heading("Limits that leave " + suggestion.unrefused() + " of callers unrefused"));
        blocks.add(new Block.Code(suggestion.lines()));
        table(
                List.of("Replayed with these", "Requests refused", "Callers", "Callers refused", "Confirmed"),
                suggestion.rules().stream()
                        .map(rule -> List.of(
                                rule.name(),
                                number(rule.refused()),
                                number(rule.clients()),
                                number(rule.clientsRefused()),
                                rule.confirmed() ? "yes" : "no")));
        suggestion.rules().stream()
                .filter(rule -> rule.clientsRefused() > 0)
                .forEach(rule -> callers("Refused by " + rule.name(), rule.mostRefused(), rule.clientsRefused()));
    }

    private void comparison(Report report, Comparison comparison) {
        blocks.add(new Block.Heading("Compared with " + comparison.file()));
        say(
                "Refusals go from %,d to %,d. Newly refused: %,d. No longer refused: %,d.",
                report.refused(), comparison.refused(), comparison.newlyRefused(), comparison.noLongerRefused());
        table(
                List.of(
                        "Rule",
                        "Refused before",
                        "Refused after",
                        "Callers newly refused",
                        "No longer",
                        "Limit before",
                        "Limit after"),
                comparison.changes().stream()
                        .map(change -> List.of(
                                change.name(),
                                number(change.refusedBefore()),
                                number(change.refusedAfter()),
                                number(change.clientsNewlyRefused()),
                                number(change.clientsNoLongerRefused()),
                                Objects.requireNonNullElse(change.limitBefore(), "no rule"),
                                Objects.requireNonNullElse(change.limitAfter(), "no rule"))));
        comparison.rules().stream()
                .filter(rule -> report.rules().stream()
                        .noneMatch(same -> same.name().equals(rule.name())
                                && same.delays().equals(rule.delays())
                                && same.mostRefused().equals(rule.mostRefused())))
                .forEach(rule -> rule(rule, " with " + comparison.file(), List.of()));
    }

    @SuppressWarnings("AnnotateFormatMethod") // The annotation would be a dependency.
    private void say(String format, Object... values) {
        blocks.add(new Block.Paragraph(String.format(Locale.ROOT, format, values)));
    }

    private void table(List<String> headings, Stream<List<String>> rows) {
        blocks.add(new Block.Table(Stream.concat(Stream.of(headings), rows).toList()));
    }

    private static String ifAny(String what, long count) {
        return count == 0 ? "" : " " + what + ": " + number(count) + ".";
    }

    private static String share(long part, long whole) {
        double percent = 100.0 * part / Math.max(1, whole);
        return part > 0 && percent < 0.1 ? "<0.1%" : String.format(Locale.ROOT, "%.1f%%", percent);
    }
}
