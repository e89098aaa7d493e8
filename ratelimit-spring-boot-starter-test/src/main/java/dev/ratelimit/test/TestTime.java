package dev.ratelimit.test;

import dev.ratelimit.internal.support.ManualTime;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.ZoneOffset;
import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** The limiter's time in a test. It is no {@link Clock} itself, so that nothing of the application's is given it. */
final class TestTime implements ManualTime {

    // A month, a day and every usual window begin here, so a test does the same whenever it runs.
    private static final Instant START = Instant.parse("2026-01-01T00:00:00Z");

    private final AtomicLong nanos = new AtomicLong();
    private final Queue<Task> tasks = new PriorityQueue<>(Comparator.comparing(Task::due));
    private volatile Instant now = START;

    private record Task(Instant due, Runnable work) {}

    @Override
    public Clock clock() {
        InstantSource source = () -> now;
        return source.withZone(ZoneOffset.UTC);
    }

    @Override
    public long nanoTime() {
        return nanos.incrementAndGet();
    }

    @Override
    public Executor after(long millis) {
        return work -> schedule(new Task(now.plusMillis(millis), work));
    }

    /** Stops at each task on the way, so that one which is due this month does not run in the next. */
    void advance(Duration time) {
        Instant end = now.plus(time);
        for (Task task = stepTowards(end); task != null; task = stepTowards(end)) {
            task.work.run();
        }
    }

    synchronized void startAgain() {
        tasks.clear();
        now = START;
        // This one never goes back. A day later, the last test's trouble with the lookup is forgotten.
        nanos.addAndGet(Duration.ofDays(1).toNanos());
    }

    private synchronized void schedule(Task task) {
        tasks.add(task);
    }

    /** Moves to the next task and gives it, or else to the end. */
    private synchronized @Nullable Task stepTowards(Instant end) {
        Task next = tasks.isEmpty() || tasks.element().due.isAfter(end) ? null : tasks.remove();
        Instant stop = next == null ? end : next.due;
        if (stop.isAfter(now)) {
            nanos.addAndGet(Duration.between(now, stop).toNanos());
            now = stop;
        }
        return next;
    }
}
