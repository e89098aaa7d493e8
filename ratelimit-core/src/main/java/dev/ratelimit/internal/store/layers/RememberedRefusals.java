package dev.ratelimit.internal.store.layers;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Repeats a recent refusal without asking the store, so that a spent client's flood stays off it. Only the very same
 * charges are refused again, so another cost, plan or limit is asked afresh, as is anything after a refund or a reset.
 */
final class RememberedRefusals implements Buckets {

    // Bounds how long a refund or reset on another instance goes unseen.
    private static final long LONGEST_MILLIS = 1000;
    private static final int STRIPES = 4096;

    private final Cache<List<Charge>, Refusal> refusals;
    private final AtomicLongArray refundedAt = new AtomicLongArray(STRIPES);
    private final LongSupplier nanoTime;
    private final Buckets next;
    private final LongAdder repeated = new LongAdder();

    RememberedRefusals(Buckets next, long size, LongSupplier nanoTime) {
        this.next = next;
        this.nanoTime = nanoTime;
        refusals = Caffeine.newBuilder()
                .maximumSize(size)
                .ticker(nanoTime::getAsLong)
                .expireAfterWrite(Duration.ofMillis(LONGEST_MILLIS))
                .executor(Runnable::run)
                .build();
        long now = nanoTime.getAsLong();
        IntStream.range(0, STRIPES).forEach(stripe -> refundedAt.set(stripe, now - 1));
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (operation == Operation.TAKE) {
            return take(charges, deadline);
        }
        return next.apply(operation, charges, deadline).whenComplete((readings, failure) -> {
            if (operation != Operation.PEEK) {
                forget(charges.stream()
                        .filter(charge -> operation == Operation.RESET || charge.permit() == 0)
                        .toList());
            }
        });
    }

    @Override
    public void clear() {
        next.clear();
        forgetAll();
    }

    /** How many refusals did not need the store. */
    long repeated() {
        return repeated.sum();
    }

    private CompletableFuture<List<Reading>> take(List<Charge> charges, StoreDeadline deadline) {
        List<Charge> question = withoutPermitNumbers(charges);
        List<Reading> known = find(question);
        if (known != null) {
            repeated.increment();
            return CompletableFuture.completedFuture(known);
        }
        long askedAt = nanoTime.getAsLong();
        return next.apply(Operation.TAKE, charges, deadline).thenApply(readings -> {
            if (!Reading.allFit(readings)
                    && IntStream.range(0, charges.size()).allMatch(i -> lasts(charges.get(i), readings.get(i)))) {
                remember(question, readings, askedAt);
            }
            return readings;
        });
    }

    /** A permit can come back at any moment, and the store may be back by the next call. */
    private static boolean lasts(Charge charge, Reading reading) {
        return !reading.degraded() && (reading.fits() || !charge.spec().holdsPermits());
    }

    private static List<Charge> withoutPermitNumbers(List<Charge> charges) {
        for (Charge charge : charges) {
            if (charge.permit() != 0) {
                return charges.stream()
                        .map(each -> each.permit() == 0 ? each : new Charge(each.owner(), each.spec(), each.tokens()))
                        .toList();
            }
        }
        return charges;
    }

    /** The readings as they would be now, or null if the store has to be asked. */
    @Nullable
    List<Reading> find(List<Charge> charges) {
        Refusal refusal = refusals.estimatedSize() == 0 ? null : refusals.getIfPresent(charges);
        if (refusal == null) {
            return null;
        }
        long now = nanoTime.getAsLong();
        long age = TimeUnit.NANOSECONDS.toMillis(now - refusal.answeredAt());
        // The store read its clock at some moment between question and answer. To be safe, a refusal ends counting
        // from the question, and the waits that callers are told count from the answer.
        long oldest = TimeUnit.NANOSECONDS.toMillis(now - refusal.askedAt()) + 1;
        List<Reading> aged = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            Reading then = refusal.readings().get(i);
            boolean refunded = refundedAt.get(charge.owner().stripe(STRIPES)) - refusal.askedAt() >= 0;
            if (!then.fits() && (refunded || oldest >= Math.min(then.waitMillis(), LONGEST_MILLIS))) {
                return null;
            }
            aged.add(new Reading(
                    !then.fits() && charge.spec().banMillis() > 0 ? Reading.Status.BANNED : then.status(),
                    then.balance(),
                    Math.max(0, then.waitMillis() - age),
                    Math.max(0, then.resetMillis() - age)));
        }
        return aged;
    }

    void remember(List<Charge> charges, List<Reading> readings, long askedAt) {
        refusals.put(charges, new Refusal(readings, askedAt, nanoTime.getAsLong()));
    }

    /** Voids what was asked about these owners up to now, including calls that are still under way. */
    void forget(List<Charge> charges) {
        long now = nanoTime.getAsLong();
        charges.forEach(charge -> refundedAt.accumulateAndGet(charge.owner().stripe(STRIPES), now, Math::max));
    }

    void forgetAll() {
        refusals.invalidateAll();
    }

    private record Refusal(List<Reading> readings, long askedAt, long answeredAt) {}
}
