package dev.ratelimit.replay.run;

import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.Request;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.offline.OfflineLimiter;
import dev.ratelimit.internal.offline.OfflineStore;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.internal.text.Periods;
import java.util.Comparator;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;

/** Stands in for the application: it has the limiter admit each request, and ends the request when the log says. */
public final class Application {

    public static final int MOST_RUNNING = 50_000;
    /** Half of the heap, at the size of a token bucket, which is the largest kind. */
    static final long MOST_BUCKETS = Runtime.getRuntime().maxMemory() / 2 / 400;

    private final LogClock clock = new LogClock();
    private final MemoryStore memory = new MemoryStore(MOST_BUCKETS, clock);
    private final OfflineLimiter limiter;
    private final boolean endsMatter;
    private final Queue<Running> running = new PriorityQueue<>(Comparator.comparingLong(Running::endMillis));
    private long endedEarly;

    private record Running(long endMillis, Admission admission, Ending ending) {}

    public Application(Configuration configuration, List<Observer> observers) {
        limiter = new OfflineLimiter(
                configuration.settings(),
                configuration.rules(),
                clock,
                new OfflineStore(memory, () -> false),
                observers);
        endsMatter = configuration.pathRules().stream()
                .anyMatch(rule -> rule.count() != Rule.Count.ALL || holdsPermits(rule));
    }

    /** Whether the request is let in. Requests come in order of time. */
    public boolean serve(long millis, int durationMillis, int status, List<RuleCharge> charges) {
        advanceTo(millis);
        Admission admission = limiter.open();
        Waiter.join(admission.admit(charges));
        return run(admission, durationMillis, status);
    }

    /** Whether the request is let in. It began at the present time. */
    boolean serve(Request request, int durationMillis, int status) {
        Waiter.join(request.beforeSignIn());
        Waiter.join(request.afterSignIn());
        return run(request.admission(), durationMillis, status);
    }

    void advanceTo(long millis) {
        endUntil(millis);
        clock.set(millis);
    }

    private boolean run(Admission admission, int durationMillis, int status) {
        if (admission.refusal() != null) {
            return false;
        }
        admission.commit();
        if (!endsMatter || durationMillis < 0) {
            admission.endWithoutWaiting(Ending.ofStatus(status));
            return true;
        }
        if (running.size() == MOST_RUNNING) {
            endedEarly++;
            Running first = running.remove();
            first.admission().endWithoutWaiting(first.ending());
        }
        running.add(new Running(
                clock.millis() + limiter.delayMillis() + durationMillis, admission, Ending.ofStatus(status)));
        return true;
    }

    /** Ends the requests that are still running, and forgets every bucket. Time may then start again. */
    public void reset() {
        endUntil(Long.MAX_VALUE);
        clock.set(clock.millis() + Periods.LONGEST.toMillis());
        // Whoever was still waiting for a turn leaves now.
        limiter.open();
        memory.clear();
    }

    OfflineLimiter limiter() {
        return limiter;
    }

    long millis() {
        return clock.millis();
    }

    long evictions() {
        return memory.evictions();
    }

    long endedEarly() {
        return endedEarly;
    }

    static boolean holdsPermits(Rule rule) {
        return rule.buckets().stream().anyMatch(BucketSpec::holdsPermits);
    }

    void endUntil(long millis) {
        while (!running.isEmpty() && running.element().endMillis() <= millis) {
            Running next = running.remove();
            clock.set(next.endMillis());
            next.admission().endWithoutWaiting(next.ending());
        }
    }
}
