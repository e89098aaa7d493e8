package dev.ratelimit.replay.report;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.fasterxml.jackson.annotation.JsonInclude;
import dev.ratelimit.replay.advice.Advice;
import dev.ratelimit.replay.advice.Peaks;
import dev.ratelimit.replay.advice.Suggestion;
import dev.ratelimit.replay.log.AccessLog;
import dev.ratelimit.replay.run.Comparison;
import dev.ratelimit.replay.run.Result;
import dev.ratelimit.replay.run.RuleResult;
import dev.ratelimit.replay.run.Timeline;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.json.JsonWriteFeature;
import tools.jackson.databind.json.JsonMapper;

/**
 * All that was found out. As JSON, it is the output of {@code --json}.
 *
 * @param warnings those of the notes that must be read before the figures
 */
public record Report(
        long lines,
        long skipped,
        long requests,
        long refused,
        List<RuleResult> rules,
        long blocked,
        long answeredByProxy,
        Instant from,
        Instant to,
        boolean exact,
        List<String> warnings,
        List<String> notes,
        List<AccessLog.Skipped> firstSkipped,
        Timeline timeline,
        @Nullable Comparison compare,
        @Nullable List<Suggestion> suggestions,
        @JsonIgnore List<Peaks> peaks,
        @JsonIgnore Sources sources) {

    /** What the report was made from. */
    record Sources(List<String> logs, String configuration, List<String> profiles) {}

    public static Report of(
            AccessLog log, List<String> profiles, Result result, @Nullable Result proposed, Advice advice) {
        List<String> bounds = merged(result, proposed, Result::bounds);
        bounds.addAll(advice.bounds());
        List<String> warnings = Stream.of(log.warnings(), merged(result, proposed, Result::warnings), bounds)
                .flatMap(List::stream)
                .toList();
        List<String> notes = new ArrayList<>(warnings);
        notes.addAll(merged(result, proposed, Result::notes));
        if (log.hasWholeSeconds()) {
            notes.add(
                    "The log has whole seconds, so each second's requests came at once. Limits on bursts within a second or two refuse more here than they would have.");
        }
        notes.add(
                "A log does not show @RateLimited methods, live changes, or the callers and plans that the application's own beans decide.");
        notes.add(
                "Refused callers would have behaved differently: they retry, slow down or leave. Here they carry on as logged.");
        return new Report(
                log.lines(),
                log.skipped(),
                log.requests(),
                result.refused(),
                result.rules(),
                result.blocked(),
                log.answeredByProxy(),
                Instant.ofEpochMilli(log.firstMillis()),
                Instant.ofEpochMilli(log.lastMillis()),
                bounds.isEmpty() && !log.isCutShort(),
                warnings,
                notes,
                log.firstSkipped(),
                result.timeline(),
                proposed == null ? null : Comparison.of(result, proposed),
                advice.suggestions(),
                advice.peaks(),
                new Sources(log.names(), result.file(), profiles));
    }

    /** In ASCII, so that it reads the same whatever the terminal's encoding. */
    public String json() {
        return JsonMapper.builder()
                .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
                .changeDefaultPropertyInclusion(all -> all.withValueInclusion(JsonInclude.Include.NON_NULL))
                .build()
                .writeValueAsString(this);
    }

    private static List<String> merged(Result result, @Nullable Result proposed, Function<Result, List<String>> texts) {
        List<String> all = new ArrayList<>(texts.apply(result));
        if (proposed != null) {
            texts.apply(proposed).stream()
                    .filter(text -> !texts.apply(result).contains(text))
                    .forEach(text -> all.add("With " + proposed.file() + ": " + text));
        }
        return all;
    }
}
