package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.layers.Estimate.Flush;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Admits a call without a round trip if each of its buckets has a tolerance, a fresh reading and room to spare, and
 * tells the store later. Every other call goes on to the next layer, so only the store refuses. It keeps an
 * {@link Estimate} of each such bucket, and polls each twice a second: to send its tokens, or to forget it once it is
 * idle.
 *
 * <p>The fleet stays within the tolerance because the store admits at most a bucket's slack beyond its capacity, and
 * the instances together hold at most its margin, in equal parts.
 */
final class WriteBehind extends Layer {

    static final long TICK_MILLIS = 25;

    private static final Logger LOG = LoggerFactory.getLogger(WriteBehind.class);
    private static final Duration LONGEST_SHUTDOWN = Duration.ofSeconds(3);
    private static final long POLL_MILLIS = 500;
    // About a millisecond of Redis's time.
    private static final int BUCKETS_PER_CALL = 128;
    // Requests that need the store queue behind these.
    private static final int MOST_BUCKETS_IN_FLIGHT = 8 * BUCKETS_PER_CALL;

    private final IntSupplier instances;
    private final long mostEstimates;
    private final Executor nextTick;
    private final LongSupplier nanoTime;
    private final Clock wall;
    private final Map<Id, Estimate> estimates = new ConcurrentHashMap<>();
    private final Queue<Poll> polls = new ConcurrentLinkedQueue<>();
    private final AtomicBoolean ticking = new AtomicBoolean();
    private final Semaphore places = new Semaphore(MOST_BUCKETS_IN_FLIGHT);
    private final LongAdder admittedLocally = new LongAdder();
    private volatile boolean closed;

    private record Id(Digest owner, String name) {

        Id(Charge charge) {
            this(charge.owner(), charge.spec().name());
        }
    }

    private record Poll(Id id, Estimate estimate, long due) {}

    /** {@code instances} is the size of the fleet, or zero while that is not known, and then every call is exact. */
    WriteBehind(
            Buckets next,
            IntSupplier instances,
            long mostEstimates,
            Executor nextTick,
            LongSupplier nanoTime,
            Clock wall) {
        super(next);
        this.instances = instances;
        this.mostEstimates = mostEstimates;
        this.nextTick = nextTick;
        this.nanoTime = nanoTime;
        this.wall = wall;
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (operation == Operation.RESET) {
            return next.apply(operation, charges, deadline).thenApply(readings -> {
                charges.forEach(charge -> forget(new Id(charge)));
                return readings;
            });
        } else if (!any(charges, WriteBehind::isTolerant)) {
            return next.apply(operation, charges, deadline);
        }
        boolean exact = operation == Operation.PEEK || any(charges, charge -> !isTolerant(charge));
        List<Reading> readings = exact ? null : locally(charges);
        if (readings == null) {
            return askAndLearn(operation, charges, deadline);
        } else if (operation == Operation.TAKE) {
            admittedLocally.increment();
        }
        return CompletableFuture.completedFuture(readings);
    }

    @Override
    public void clear() {
        next.clear();
        estimates.keySet().forEach(this::forget);
    }

    /** How many calls were admitted without the store. */
    long admittedLocally() {
        return admittedLocally.sum();
    }

    /** How many buckets this instance keeps an estimate of. */
    int size() {
        return estimates.size();
    }

    /** Sends what is unsent. Later calls are exact. */
    @Override
    public void close() {
        closed = true;
        try {
            drain();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        long unsent =
                estimates.values().stream().mapToLong(Estimate::unsentOfMonth).sum();
        if (unsent > 0) {
            LOG.warn(
                    "This instance stops with {} tokens of monthly counts unsent, which a tolerance had admitted.",
                    unsent);
        }
        next.close();
    }

    /** Charges every bucket on this instance's own authority, or none, and then gives null. */
    private @Nullable List<Reading> locally(List<Charge> charges) {
        int fleet = instances.getAsInt();
        if (fleet == 0 || closed) {
            return null;
        }
        long now = millis();
        Estimate[] charged = new Estimate[charges.size()];
        List<Reading> readings = new ArrayList<>(charged.length);
        for (int i = 0; i < charged.length; i++) {
            Charge charge = charges.get(i);
            Estimate estimate = estimates.get(new Id(charge));
            Reading reading = estimate == null
                    ? null
                    : estimate.takeLocally(charge, charge.spec().margin() / fleet, now);
            if (estimate == null || reading == null) {
                for (int earlier = 0; earlier < i; earlier++) {
                    charged[earlier].undo(charges.get(earlier), now);
                }
                return null;
            }
            charged[i] = estimate;
            readings.add(reading);
        }
        for (int i = 0; i < charged.length; i++) {
            // Ahead of its poll, unless the store is behind with others.
            if (charged[i].isFilling(charges.get(i).spec().margin() / fleet) && places.tryAcquire()) {
                send(pack(charged[i], new ArrayList<>(1)));
            }
        }
        return readings;
    }

    private CompletableFuture<List<Reading>> askAndLearn(
            Operation operation, List<Charge> charges, StoreDeadline deadline) {
        long start = millis();
        boolean opens = operation == Operation.TAKE && instances.getAsInt() > 0;
        List<Estimate.@Nullable Asked> questions = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            Estimate estimate =
                    !isTolerant(charge) ? null : opens ? open(charge, start) : estimates.get(new Id(charge));
            questions.add(estimate == null ? null : estimate.asking(start));
        }
        return next.apply(operation, charges, deadline).thenApply(answers -> {
            List<Reading> readings = new ArrayList<>(answers);
            boolean taken = operation == Operation.TAKE && Reading.allFit(answers);
            long now = millis();
            for (int i = 0; i < charges.size(); i++) {
                Estimate.Asked asked = questions.get(i);
                if (asked == null || answers.get(i).degraded()) {
                    continue;
                } else if (taken) {
                    asked.estimate().admittedUnder(charges.get(i).spec(), wall.millis());
                }
                boolean charged = taken || operation == Operation.ADJUST;
                readings.set(i, asked.estimate().learn(asked, charges.get(i), answers.get(i), charged, now));
            }
            return readings;
        });
    }

    /** Null if there is no room for another. */
    private @Nullable Estimate open(Charge charge, long now) {
        Id id = new Id(charge);
        if (!estimates.containsKey(id) && estimates.size() < mostEstimates) {
            Estimate made = new Estimate(charge.owner(), charge.spec(), now);
            if (estimates.putIfAbsent(id, made) == null) {
                polls.add(new Poll(id, made, now + POLL_MILLIS));
                keepTicking();
            }
        }
        return estimates.get(id);
    }

    private void forget(Id id) {
        Estimate estimate = estimates.remove(id);
        if (estimate != null) {
            estimate.retire();
        }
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
        long now = millis();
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

    /** Sends everything, and waits for the store's answers. */
    private void drain() throws InterruptedException {
        long end = System.nanoTime() + LONGEST_SHUTDOWN.toNanos();
        List<Flush> flushes = new ArrayList<>();
        for (Estimate estimate : estimates.values()) {
            if (!places.tryAcquire(end - System.nanoTime(), TimeUnit.NANOSECONDS)) {
                break;
            }
            if (pack(estimate, flushes).size() == BUCKETS_PER_CALL) {
                send(flushes);
                flushes = new ArrayList<>();
            }
        }
        send(flushes);
        if (places.tryAcquire(MOST_BUCKETS_IN_FLIGHT, end - System.nanoTime(), TimeUnit.NANOSECONDS)) {
            places.release(MOST_BUCKETS_IN_FLIGHT);
        }
    }

    /** Adds to the flushes, and gives them. The caller has taken a place, which the flush keeps until it is answered. */
    private List<Flush> pack(Estimate estimate, List<Flush> flushes) {
        Flush flush = estimate.pack(millis(), wall.millis());
        if (flush == null) {
            places.release();
        } else {
            flushes.add(flush);
        }
        return flushes;
    }

    private void send(List<Flush> flushes) {
        for (List<Flush> group : inCalls(flushes, flush -> flush.charge().owner())) {
            for (int from = 0; from < group.size(); from += BUCKETS_PER_CALL) {
                call(group.subList(from, Math.min(group.size(), from + BUCKETS_PER_CALL)));
            }
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // The callback handles both outcomes.
    private void call(List<Flush> flushes) {
        next.apply(Operation.ADJUST, flushes.stream().map(Flush::charge).toList(), StoreDeadline.BACKGROUND)
                .whenComplete((readings, failure) -> {
                    long now = millis();
                    boolean unapplied =
                            failure != null && StoreException.of(failure).isUnapplied();
                    for (int i = 0; i < flushes.size(); i++) {
                        Flush flush = flushes.get(i);
                        if (failure == null) {
                            flush.asked().estimate().delivered(flush, readings.get(i), now);
                        } else {
                            flush.asked().estimate().failed(flush, unapplied);
                        }
                    }
                    places.release(flushes.size());
                });
    }

    private long millis() {
        return TimeUnit.NANOSECONDS.toMillis(nanoTime.getAsLong());
    }

    private static boolean isTolerant(Charge charge) {
        return charge.spec().margin() > 0 && !charge.degraded();
    }
}
