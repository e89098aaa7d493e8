package dev.ratelimit.internal.store.behind;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.BackgroundStore;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.behind.Estimate.Parcel;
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

/** Keeps the estimates, and visits each twice a second: to send its tokens, or to forget it once it is idle. */
final class Outbox {

    private static final long VISIT_MILLIS = 500;
    // About a millisecond of Redis's time.
    private static final int BUCKETS_PER_CALL = 128;
    // Requests that need Redis queue behind these.
    private static final int MOST_CALLS_IN_FLIGHT = 8;
    private static final int MOST_BUCKETS_IN_FLIGHT = BUCKETS_PER_CALL * MOST_CALLS_IN_FLIGHT;

    private final BackgroundStore store;
    private final long mostEstimates;
    private final Executor nextTick;
    private final LongSupplier millis;
    private final Clock wall;
    private final Map<Id, Estimate> estimates = new ConcurrentHashMap<>();
    private final Queue<Visit> visits = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean ticking = new AtomicBoolean();
    private final Semaphore places = new Semaphore(MOST_BUCKETS_IN_FLIGHT);

    private record Id(Digest owner, String name) {
        Id(Charge charge) {
            this(charge.owner(), charge.spec().name());
        }
    }

    private record Visit(Id id, Estimate estimate, long due) {}

    Outbox(BackgroundStore store, long mostEstimates, Executor nextTick, LongSupplier millis, Clock wall) {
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
        visits.add(new Visit(id, made, now + VISIT_MILLIS));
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

    /** Sends one estimate's tokens ahead of its visit, unless Redis is behind with others. */
    void sendNow(Estimate estimate) {
        if (places.tryAcquire()) {
            List<Parcel> parcels = new ArrayList<>(1);
            pack(estimate, parcels);
            send(parcels);
        }
    }

    /** Sends everything, and waits for Redis's answers for that long at most. */
    void drain(Duration patience) throws InterruptedException {
        long end = System.nanoTime() + patience.toNanos();
        List<Parcel> parcels = new ArrayList<>();
        for (Estimate estimate : estimates.values()) {
            if (!places.tryAcquire(end - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                break;
            }
            pack(estimate, parcels);
            if (parcels.size() == BUCKETS_PER_CALL) {
                send(parcels);
                parcels = new ArrayList<>();
            }
        }
        send(parcels);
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
        if (!ticking.get() && !visits.isEmpty() && ticking.compareAndSet(false, true)) {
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
        List<Parcel> parcels = new ArrayList<>();
        for (Visit visit = visits.peek(); visit != null && visit.due() <= now; visit = visits.peek()) {
            if (visit.estimate().retireIfIdle(now)) {
                estimates.remove(visit.id(), visit.estimate());
            } else if (places.tryAcquire()) {
                pack(visit.estimate(), parcels);
                visits.add(new Visit(visit.id(), visit.estimate(), now + VISIT_MILLIS));
            } else {
                break;
            }
            visits.remove();
        }
        send(parcels);
    }

    /** The caller has taken a place, which the parcel keeps until it is answered. */
    private void pack(Estimate estimate, List<Parcel> parcels) {
        Parcel parcel = estimate.pack(millis.getAsLong(), wall.millis());
        if (parcel == null) {
            places.release();
        } else {
            parcels.add(parcel);
        }
    }

    private void send(List<Parcel> parcels) {
        for (List<Parcel> group :
                store.inCalls(parcels, parcel -> parcel.charge().owner())) {
            for (int from = 0; from < group.size(); from += BUCKETS_PER_CALL) {
                call(group.subList(from, Math.min(group.size(), from + BUCKETS_PER_CALL)));
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    private void call(List<Parcel> parcels) {
        store.adjustLater(parcels.stream().map(Parcel::charge).toList()).whenComplete((readings, failure) -> {
            long now = millis.getAsLong();
            boolean unapplied = failure != null && StoreException.of(failure).isUnapplied();
            for (int i = 0; i < parcels.size(); i++) {
                Parcel parcel = parcels.get(i);
                if (failure == null) {
                    parcel.estimate().delivered(parcel, readings.get(i), now);
                } else {
                    parcel.estimate().failed(parcel, unapplied);
                }
            }
            places.release(parcels.size());
        });
    }
}
