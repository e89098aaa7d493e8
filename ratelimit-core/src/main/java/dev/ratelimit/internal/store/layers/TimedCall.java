package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import java.util.List;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * A call's answer, or a {@link StoreException} once its time is up, which says which side was slow. The timeout is
 * measured on the store's {@link WaitClock}. This JVM's own delays come on top, up to
 * {@link StoreDeadline#LONGEST_STALL}.
 */
class TimedCall extends CompletableFuture<List<Reading>> {

    // The clock learns of a wait a moment after the fact. Without this a frozen store would cost more than the timeout.
    private static final long CLOCK_LAG_NANOS = TimeUnit.MILLISECONDS.toNanos(8);
    private static final long TICK_NANOS = TimeUnit.MILLISECONDS.toNanos(3);
    private static final long NOTICEABLE_STALL_NANOS = TimeUnit.MILLISECONDS.toNanos(100);
    // Waiting through pauses costs the application nothing. While it runs, each waiter holds one of its threads.
    private static final long LONGEST_RUNNING_STALL_NANOS = TimeUnit.SECONDS.toNanos(5);
    private static final long SHORTEST_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(20);

    // To look at all of these every few milliseconds is far cheaper than a timer for each.
    private static final Queue<TimedCall> UNDER_WAY = new ConcurrentLinkedQueue<>();
    private static final AtomicBoolean TICKING = new AtomicBoolean();
    // Not the shared timer, since no other work may hold a deadline up.
    private static final ScheduledExecutorService TIMER = Threads.timer("deadlines");

    private final WaitClock clock;
    private final StoreDeadline deadline;
    private final long startedAt = System.nanoTime();
    private final long startedOnClock;
    private final long allowed;
    private final long allowedInAll;
    private @Nullable CompletableFuture<List<Reading>> answer;
    private long runningLeft;
    private boolean ended;

    /** Starts timing, so make it before sending. */
    TimedCall(WaitClock clock, long timeoutNanos, StoreDeadline deadline) {
        this.clock = clock;
        this.deadline = deadline;
        startedOnClock = clock.now();
        allowed = deadline.left(timeoutNanos);
        allowedInAll = deadline.leftInAll(timeoutNanos);
        runningLeft = allowed + LONGEST_RUNNING_STALL_NANOS;
    }

    /** Runs when the store answers, however late. */
    void answered(long tookNanos) {}

    /** Runs now and then while the answer is overdue by the ordinary clock. */
    void overdue() {}

    /** Gives what the call fails with. */
    StoreException failed(StoreException failure, long tookNanos) {
        return failure;
    }

    final boolean hasTime() {
        return allowed > 0 && allowedInAll > 0;
    }

    /** Why a call for which there was no time has failed. */
    final StoreException tooLate() {
        return allowed > 0 ? StoreException.stalled() : StoreException.timeout();
    }

    /** The deadline that the store is given. */
    final StoreDeadline forStore() {
        return deadline.sendingBy(startedOnClock + allowed);
    }

    final long elapsed() {
        return System.nanoTime() - startedAt;
    }

    final boolean isInTime(long elapsed) {
        return elapsed < allowed || keptWaiting(elapsed) < allowed - Math.min(CLOCK_LAG_NANOS, allowed / 2);
    }

    /** Completes this call with the store's answer or at its deadline, from which it takes the time. */
    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    final TimedCall watch(CompletableFuture<List<Reading>> sent) {
        answer = sent;
        sent.whenComplete((readings, failure) -> {
            long elapsed = elapsed();
            try {
                if (failure == null) {
                    answered(elapsed);
                }
            } finally {
                end(readings, failure, elapsed);
            }
        });
        if (!isDone()) {
            UNDER_WAY.add(this);
            keepTicking();
        }
        return this;
    }

    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a tick.
    private static void keepTicking() {
        if (!TICKING.get() && !UNDER_WAY.isEmpty() && TICKING.compareAndSet(false, true)) {
            long since = System.nanoTime();
            TIMER.schedule(() -> tickAll(System.nanoTime() - since), TICK_NANOS, TimeUnit.NANOSECONDS);
        }
    }

    private static void tickAll(long nanos) {
        try {
            UNDER_WAY.removeIf(call -> call.isDone() || call.tick(nanos > SHORTEST_PAUSE_NANOS ? TICK_NANOS : nanos));
        } finally {
            TICKING.set(false);
            keepTicking();
        }
    }

    /** Says whether it is over. {@code ran} is the time since the last tick, unless this JVM was paused in it. */
    private boolean tick(long ran) {
        runningLeft -= ran;
        long elapsed = elapsed();
        if (!isInTime(elapsed) || runningLeft <= 0 || elapsed >= allowedInAll) {
            end(null, StoreException.timeout(), elapsed);
        } else if (elapsed >= allowed) {
            overdue();
        }
        return isDone();
    }

    private void end(@Nullable List<Reading> readings, @Nullable Throwable failure, long elapsed) {
        synchronized (this) {
            if (ended) {
                return;
            }
            ended = true;
        }
        deadline.spend(elapsed, failure != null && !isInTime(elapsed) ? allowed : keptWaiting(elapsed));
        if (failure == null) {
            complete(readings);
        } else {
            completeExceptionally(failed(explain(StoreException.of(failure), elapsed), elapsed)
                    .pending(Objects.requireNonNull(answer)));
        }
    }

    /** The part of the elapsed time in which the store owed a reply. */
    private long keptWaiting(long elapsed) {
        return Math.min(clock.now() - startedOnClock, elapsed);
    }

    /** A driver has timers and pings of its own, so after a stall any failure may be this JVM's doing. */
    private StoreException explain(StoreException failure, long elapsed) {
        if (elapsed - keptWaiting(elapsed) < Math.min(NOTICEABLE_STALL_NANOS, allowedInAll / 2)) {
            return failure;
        }
        boolean storeHadTime = failure.kind() == StoreException.Kind.TIMEOUT && isInTime(elapsed);
        return storeHadTime ? StoreException.stalled() : failure.asOverload();
    }
}
