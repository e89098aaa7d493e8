package dev.ratelimit.replay.run;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What changes if the second configuration takes the place of the first.
 *
 * @param refused by the second, like the figures in {@code rules}
 */
public record Comparison(
        String file,
        long refused,
        long newlyRefused,
        long noLongerRefused,
        List<Change> changes,
        List<RuleResult> rules) {

    /** A limit is null where that configuration has no such rule. It names its algorithm if that changes. */
    public record Change(
            String name,
            @Nullable String limitBefore,
            @Nullable String limitAfter,
            long refusedBefore,
            long refusedAfter,
            long clientsNewlyRefused,
            long clientsNoLongerRefused) {}

    public static Comparison of(Result before, Result after) {
        List<Change> changes = Stream.concat(
                        before.rules().stream(),
                        after.rules().stream()
                                .filter(rule -> before.rule(rule.name()).isEmpty()))
                .map(RuleResult::name)
                .map(name -> change(
                        name,
                        before.rule(name).filter(RuleResult::replayed),
                        after.rule(name).filter(RuleResult::replayed)))
                .filter(change -> change.limitBefore() != null || change.limitAfter() != null)
                .toList();
        BitSet both = (BitSet) before.refusedRequests().clone();
        both.and(after.refusedRequests());
        return new Comparison(
                after.file(),
                after.refused(),
                after.refused() - both.cardinality(),
                before.refused() - both.cardinality(),
                changes,
                after.rules());
    }

    private static Change change(String name, Optional<RuleResult> before, Optional<RuleResult> after) {
        long[] earlier = before.map(RuleResult::refusedCallers).orElse(new long[0]);
        long[] later = after.map(RuleResult::refusedCallers).orElse(new long[0]);
        long both = LongStream.of(later)
                .filter(caller -> Arrays.binarySearch(earlier, caller) >= 0)
                .count();
        boolean sameAlgorithm = Stream.concat(before.stream(), after.stream())
                        .map(RuleResult::algorithm)
                        .distinct()
                        .count()
                < 2;
        Function<RuleResult, String> limit =
                rule -> sameAlgorithm ? rule.limit() : (rule.limit() + " " + rule.algorithm()).strip();
        return new Change(
                name,
                before.map(limit).orElse(null),
                after.map(limit).orElse(null),
                before.map(RuleResult::refused).orElse(0L),
                after.map(RuleResult::refused).orElse(0L),
                later.length - both,
                earlier.length - both);
    }
}
