package dev.ratelimit.replay.advice;

import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.replay.run.Application;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.TreeMap;

/**
 * The most that each caller asked of one limit within its period, or at once.
 *
 * @param plan empty if the limit is the same for every plan
 * @param callers how many had each peak
 */
public record Peaks(String rule, String plan, Limit limit, Algorithm algorithm, NavigableMap<Long, Long> callers) {

    public static List<Peaks> of(Histories histories) {
        List<Map<BucketSpec, Peaks>> byGroup = histories.groups().stream()
                .map(group -> empty(group, histories))
                .toList();
        histories.forEach("Finding peaks", (history, number) -> {
            Rule rule = histories.groups().get(number).rule();
            byGroup.get(number)
                    .forEach((bucket, peaks) -> peaks.callers()
                            .merge(
                                    bucket.holdsPermits()
                                            ? mostAtOnce(history)
                                            : rule.cost() * mostInPeriod(history, rule, bucket),
                                    1L,
                                    Long::sum));
        });
        return byGroup.stream()
                .flatMap(peaks -> peaks.values().stream())
                .sorted(Comparator.comparing(Peaks::rule).thenComparing(Peaks::plan))
                .toList();
    }

    private static Map<BucketSpec, Peaks> empty(Group group, Histories histories) {
        Map<BucketSpec, Peaks> peaks = new LinkedHashMap<>();
        for (BucketSpec bucket : group.rule().limits(group.plan()).buckets()) {
            if (histories.canJudge(bucket.limit())) {
                peaks.put(
                        bucket,
                        new Peaks(
                                group.rule().name(),
                                group.plan() == null ? "" : group.plan().name(),
                                bucket.limit(),
                                bucket.algorithm(),
                                new TreeMap<>()));
            }
        }
        return peaks;
    }

    private static long mostInPeriod(History history, Rule rule, BucketSpec bucket) {
        long most = 0;
        long inPeriod = 0;
        int first = 0;
        for (int last = 0; last < history.size(); last++) {
            long now = history.millis(last);
            long start = bucket.limit().kind() == Limit.Kind.MONTH
                    ? bucket.months().around(now).start()
                    : now - bucket.limit().periodMillis() + 1;
            inPeriod += counted(history, last, rule);
            while (history.millis(first) < start) {
                inPeriod -= counted(history, first++, rule);
            }
            most = Math.max(most, inPeriod);
        }
        return most;
    }

    private static int counted(History history, int index, Rule rule) {
        return Ending.ofStatus(history.status(index)).countsFor(rule) ? 1 : 0;
    }

    private static long mostAtOnce(History history) {
        Queue<Long> ends = new PriorityQueue<>();
        long most = 0;
        for (int i = 0; i < history.size() && most < Application.MOST_RUNNING; i++) {
            while (!ends.isEmpty() && ends.element() <= history.millis(i)) {
                ends.remove();
            }
            ends.add(history.millis(i) + history.durationMillis(i));
            most = Math.max(most, ends.size());
        }
        return most;
    }
}
