package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Admits a call without a round trip if each of its buckets has a tolerance, a fresh reading and room to spare, and tells
 * Redis later. Every other call goes on to the next layer, so only Redis refuses.
 *
 * <p>The fleet stays within the tolerance because Redis admits at most a bucket's slack beyond its capacity, and the
 * instances together hold at most its margin, in equal parts.
 */
public final class WriteBehind implements Buckets {

    static final long TICK_MILLIS = 25;
    private static final Logger LOG = LoggerFactory.getLogger(WriteBehind.class);
    private static final Duration LONGEST_SHUTDOWN = Duration.ofSeconds(3);

    private final Buckets next;
    private final IntSupplier instances;
    private final LongSupplier millis;
    private final Clock wall;
    private final Outbox outbox;
    private final LongAdder admittedLocally = new LongAdder();

    private volatile boolean closed;

    /** {@code instances} is the size of the fleet, or zero while that is not known. */
    @SuppressWarnings("FutureReturnValueIgnored") // Nobody waits for a tick.
    public static WriteBehind over(Buckets next, IntSupplier instances, long mostBuckets) {
        ScheduledExecutorService timer = Threads.timer("write-behind");
        return new WriteBehind(
                next,
                instances,
                mostBuckets,
                tick -> timer.schedule(tick, TICK_MILLIS, TimeUnit.MILLISECONDS),
                () -> TimeUnit.NANOSECONDS.toMillis(System.nanoTime()),
                Clock.systemUTC());
    }

    WriteBehind(
            Buckets next, IntSupplier instances, long mostBuckets, Executor nextTick, LongSupplier millis, Clock wall) {
        this.next = next;
        this.instances = instances;
        this.millis = millis;
        this.wall = wall;
        outbox = new Outbox(next, mostBuckets, nextTick, millis, wall);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (operation == Operation.RESET) {
            return next.apply(operation, charges, deadline).thenApply(readings -> {
                charges.forEach(charge -> outbox.forget(charge, outbox.find(charge)));
                return readings;
            });
        }
        int tolerant = 0;
        for (Charge charge : charges) {
            tolerant += isTolerant(charge) ? 1 : 0;
        }
        List<Reading> readings = tolerant == charges.size() && operation != Operation.PEEK ? locally(charges) : null;
        if (readings != null) {
            if (operation == Operation.TAKE) {
                admittedLocally.increment();
            }
            return CompletableFuture.completedFuture(readings);
        }
        return tolerant == 0 ? next.apply(operation, charges, deadline) : askAndLearn(operation, charges, deadline);
    }

    @Override
    public void clear() {
        next.clear();
        outbox.forgetAll();
    }

    /** How many calls were admitted without the store. */
    public long admittedLocally() {
        return admittedLocally.sum();
    }

    /** How many buckets this instance keeps an estimate of. */
    int size() {
        return outbox.size();
    }

    /** Sends what is unsent. Later calls are exact. */
    @Override
    public void close() {
        closed = true;
        try {
            outbox.drain(LONGEST_SHUTDOWN);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        long unsent = outbox.unsentOfMonths();
        if (unsent > 0) {
            LOG.warn(
                    "This instance stops with {} tokens of monthly counts unsent, which a tolerance had admitted.",
                    unsent);
        }
    }

    /** Charges every bucket on this instance's own authority, or none, and then gives null. */
    private @Nullable List<Reading> locally(List<Charge> charges) {
        int fleet = instances.getAsInt();
        if (fleet == 0 || closed) {
            return null;
        }
        long now = millis.getAsLong();
        List<Estimate> charged = new ArrayList<>(charges.size());
        List<Reading> readings = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            Estimate estimate = outbox.find(charge);
            Reading reading = estimate == null
                    ? null
                    : estimate.takeLocally(charge, charge.spec().margin() / fleet, now);
            if (estimate == null || reading == null) {
                for (int i = 0; i < charged.size(); i++) {
                    charged.get(i).undo(charges.get(i), now);
                }
                return null;
            }
            charged.add(estimate);
            readings.add(reading);
        }
        for (int i = 0; i < charged.size(); i++) {
            if (charged.get(i).isFilling(charges.get(i).spec().margin() / fleet)) {
                outbox.sendNow(charged.get(i));
            }
        }
        return readings;
    }

    private CompletableFuture<List<Reading>> askAndLearn(
            Operation operation, List<Charge> charges, StoreDeadline deadline) {
        long start = millis.getAsLong();
        List<@Nullable Question> questions = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            Estimate estimate = !isTolerant(charge)
                    ? null
                    : operation == Operation.TAKE ? outbox.open(charge) : outbox.find(charge);
            questions.add(estimate == null ? null : new Question(estimate, estimate.asking(start)));
        }
        return next.apply(operation, charges, deadline)
                .thenApply(answers -> learn(operation, charges, questions, answers));
    }

    private List<Reading> learn(
            Operation operation, List<Charge> charges, List<@Nullable Question> questions, List<Reading> answers) {
        List<Reading> readings = new ArrayList<>(answers);
        boolean charged = charged(operation, readings);
        long now = millis.getAsLong();
        for (int i = 0; i < charges.size(); i++) {
            Question question = questions.get(i);
            Charge charge = charges.get(i);
            if (question == null || readings.get(i).degraded()) {
                continue;
            }
            if (charged && operation == Operation.TAKE) {
                question.estimate().admittedUnder(charge.spec(), wall.millis());
            }
            readings.set(i, question.estimate().learn(question.asked(), charge, readings.get(i), charged, now));
        }
        return readings;
    }

    private static boolean isTolerant(Charge charge) {
        return charge.spec().margin() > 0 && !charge.degraded();
    }

    private static boolean charged(Operation operation, List<Reading> readings) {
        return operation == Operation.ADJUST || (operation == Operation.TAKE && Reading.allFit(readings));
    }

    private record Question(Estimate estimate, Estimate.Asked asked) {}
}
