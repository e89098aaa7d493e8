package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.layers.Estimate.Flush;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Keeps the estimates, and polls each twice a second: to send its tokens, or to forget it once it is idle. */
final class Outbox {

    private static final long POLL_MILLIS = 500;
    // About a millisecond of Redis's time.
    private static final int BUCKETS_PER_CALL = 128;
    // Requests that need Redis queue behind these.
    private static final int MOST_CALLS_IN_FLIGHT = 8;
    private static final int MOST_BUCKETS_IN_FLIGHT = BUCKETS_PER_CALL * MOST_CALLS_IN_FLIGHT;

    private final Buckets store;
    private final long mostEstimates;
    private final Executor nextTick;
    private final LongSupplier millis;
    private final Clock wall;
    private final Map<Id, Estimate> estimates = new ConcurrentHashMap<>();
    private final Queue<Poll> polls = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean ticking = new AtomicBoolean();
    private final Semaphore places = new Semaphore(MOST_BUCKETS_IN_FLIGHT);

    private record Id(Digest owner, String name) {
        Id(Charge charge) {
            this(charge.owner(), charge.spec().name());
        }
    }

    private record Poll(Id id, Estimate estimate, long due) {}

    Outbox(Buckets store, long mostEstimates, Executor nextTick, LongSupplier millis, Clock wall) {
        this.store = store;
        this.mostEstimates = mostEstimates;
        this.nextTick = nextTick;
        this.millis = millis;
        this.wall = wall;
    }

    @Nullable
    Estimate find(Charge charge) {
        return estimates.get(new Id(charge));
    }

    /** Null if there is no room for another. */
    @Nullable
    Estimate open(Charge charge) {
        Id id = new Id(charge);
        Estimate known = estimates.get(id);
        if (known != null || estimates.size() >= mostEstimates) {
            return known;
        }
        long now = millis.getAsLong();
        Estimate made = new Estimate(charge.owner(), charge.spec(), now);
        known = estimates.putIfAbsent(id, made);
        if (known != null) {
            return known;
        }
        polls.add(new Poll(id, made, now + POLL_MILLIS));
        keepTicking();
        return made;
    }

    void forget(Charge charge, @Nullable Estimate estimate) {
        if (estimate != null) {
            estimate.retire();
            estimates.remove(new Id(charge), estimate);
        }
    }

    void forgetAll() {
        estimates.values().removeIf(estimate -> {
            estimate.retire();
            return true;
        });
    }

    int size() {
        return estimates.size();
    }

    /** Sends one estimate's tokens ahead of its poll, unless Redis is behind with others. */
    void sendNow(Estimate estimate) {
        if (places.tryAcquire()) {
            List<Flush> flushes = new ArrayList<>(1);
            pack(estimate, flushes);
            send(flushes);
        }
    }

    /** Sends everything, and waits for Redis's answers for that long at most. */
    void drain(Duration patience) throws InterruptedException {
        long end = System.nanoTime() + patience.toNanos();
        List<Flush> flushes = new ArrayList<>();
        for (Estimate estimate : estimates.values()) {
            if (!places.tryAcquire(end - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                break;
            }
            pack(estimate, flushes);
            if (flushes.size() == BUCKETS_PER_CALL) {
                send(flushes);
                flushes = new ArrayList<>();
            }
        }
        send(flushes);
        if (places.tryAcquire(MOST_BUCKETS_IN_FLIGHT, end - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            places.release(MOST_BUCKETS_IN_FLIGHT);
        }
    }

    /** The tokens of months that Redis has not been sent. */
    long unsentOfMonths() {
        return estimates.values().stream().mapToLong(Estimate::unsentOfMonth).sum();
    }

    /** There are ticks only while there are estimates, so an application with none has no thread for this. */
    private void keepTicking() {
        if (!ticking.get() && !polls.isEmpty() && ticking.compareAndSet(false, true)) {
            nextTick.execute(() -> {
                try {
                    tick();
                } finally {
                    ticking.set(false);
                    keepTicking();
                }
            });
        }
    }

    private void tick() {
        long now = millis.getAsLong();
        List<Flush> flushes = new ArrayList<>();
        for (Poll poll = polls.peek(); poll != null && poll.due() <= now; poll = polls.peek()) {
            if (poll.estimate().retireIfIdle(now)) {
                estimates.remove(poll.id(), poll.estimate());
            } else if (places.tryAcquire()) {
                pack(poll.estimate(), flushes);
                polls.add(new Poll(poll.id(), poll.estimate(), now + POLL_MILLIS));
            } else {
                break;
            }
            polls.remove();
        }
        send(flushes);
    }

    /** The caller has taken a place, which the flush keeps until it is answered. */
    private void pack(Estimate estimate, List<Flush> flushes) {
        Flush flush = estimate.pack(millis.getAsLong(), wall.millis());
        if (flush == null) {
            places.release();
        } else {
            flushes.add(flush);
        }
    }

    private void send(List<Flush> flushes) {
        for (List<Flush> group : store.inCalls(flushes, flush -> flush.charge().owner())) {
            for (int from = 0; from < group.size(); from += BUCKETS_PER_CALL) {
                call(group.subList(from, Math.min(group.size(), from + BUCKETS_PER_CALL)));
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    private void call(List<Flush> flushes) {
        store.apply(Operation.ADJUST, flushes.stream().map(Flush::charge).toList(), StoreDeadline.BACKGROUND)
                .whenComplete((readings, failure) -> {
                    long now = millis.getAsLong();
                    boolean unapplied =
                            failure != null && StoreException.of(failure).isUnapplied();
                    for (int i = 0; i < flushes.size(); i++) {
                        Flush flush = flushes.get(i);
                        if (failure == null) {
                            flush.estimate().delivered(flush, readings.get(i), now);
                        } else {
                            flush.estimate().failed(flush, unapplied);
                        }
                    }
                    places.release(flushes.size());
                });
    }
}
