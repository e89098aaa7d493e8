package dev.ratelimit.benchmarks;

import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Stream;

/** How far a fleet exceeds a limit for a caller who primes every instance, empties the bucket, and then bursts. */
final class Overshoot {

    private static final long LIMIT = 10_000;
    private static final long FIVE_PERCENT = LIMIT / 20;
    private static final int CALLERS = 5;

    private Overshoot() {}

    static void compare() {
        for (int size : new int[] {2, 20}) {
            try (RedisProcess redis = RedisProcess.start()) {
                List<Starter> starters = Starter.tolerant(size, LIMIT + "/30d", Starter.on(redis));
                List<Rivals> rivals = Stream.generate(() -> Rivals.small(redis.url()))
                        .limit(size)
                        .toList();

                double ours = percentOver(starters.stream()
                        .<IntPredicate>map(starter -> starter::admits)
                        .toList());
                Report.atMost("percent over, tolerance 5%, " + size + " instances", ours, 5);
                for (long held : new long[] {FIVE_PERCENT, FIVE_PERCENT / size}) {
                    double theirs = percentOver(rivals.stream()
                            .map(each -> each.delayingProxies("held" + held, CALLERS, LIMIT, held))
                            .toList());
                    Report.figure("  Bucket4j delaying, " + held + " tokens each", theirs, "percent over");
                }
                starters.forEach(Starter::close);
                rivals.forEach(Rivals::close);
            }
        }
    }

    /** The worst of several callers, since a cold JVM is too slow to use its readings while they are fresh. */
    private static double percentOver(List<IntPredicate> instances) {
        long most = 0;
        for (int key = 0; key < CALLERS; key++) {
            long admitted = 0;
            // Most of the bucket goes first, which leaves less to empty while the readings are fresh.
            while (admitted < LIMIT * 9 / 10 && instances.get(0).test(key)) {
                admitted++;
            }
            for (IntPredicate instance : instances) {
                admitted += instance.test(key) ? 1 : 0;
            }
            for (IntPredicate instance : instances) {
                while (instance.test(key)) {
                    admitted++;
                }
            }
            most = Math.max(most, admitted);
        }
        return 100.0 * (most - LIMIT) / LIMIT;
    }
}
