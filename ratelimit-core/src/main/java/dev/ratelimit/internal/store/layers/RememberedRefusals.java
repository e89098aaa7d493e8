package dev.ratelimit.internal.store.layers;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.ChargeKind;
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
final class RememberedRefusals extends Layer {

    // Bounds how long a refund or reset on another instance goes unseen.
    private static final long LONGEST_MILLIS = 1000;
    private static final long LONGEST_NANOS = TimeUnit.MILLISECONDS.toNanos(LONGEST_MILLIS);
    private static final int STRIPES = 4096;

    private final Cache<List<Charge>, Refusal> refusals;
    // Spares most checks the look-up, which hashes all their charges.
    private final AtomicLongArray refusedAt = new AtomicLongArray(STRIPES);
    private final AtomicLongArray refundedAt = new AtomicLongArray(STRIPES);
    private final LongSupplier nanoTime;

    private final LongAdder repeated = new LongAdder();

    RememberedRefusals(Buckets next, long size, LongSupplier nanoTime) {
        super(next);
        this.nanoTime = nanoTime;
        refusals = Caffeine.newBuilder()
                .maximumSize(size)
                .ticker(nanoTime::getAsLong)
                .expireAfterWrite(Duration.ofMillis(LONGEST_MILLIS))
                .executor(Runnable::run)
                .build();
        long longAgo = nanoTime.getAsLong() - LONGEST_NANOS;
        for (int stripe = 0; stripe < STRIPES; stripe++) {
            refusedAt.set(stripe, longAgo);
            refundedAt.set(stripe, longAgo);
        }
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (operation == Operation.TAKE) {
            return take(charges, deadline);
        }
        CompletableFuture<List<Reading>> answer = next.apply(operation, charges, deadline);
        boolean mayRefill = operation == Operation.RESET
                || (operation == Operation.ADJUST && any(charges, charge -> charge.permit() == 0));
        return mayRefill ? answer.whenComplete((readings, failure) -> forget(charges)) : answer;
    }

    @Override
    public void clear() {
        next.clear();
        refusals.invalidateAll();
    }

    /** How many refusals did not need the store. */
    long repeated() {
        return repeated.sum();
    }

    private CompletableFuture<List<Reading>> take(List<Charge> charges, StoreDeadline deadline) {
        long askedAt = nanoTime.getAsLong();
        List<Reading> known = find(charges, askedAt);
        if (known != null) {
            repeated.increment();
            return CompletableFuture.completedFuture(known);
        }
        return next.apply(Operation.TAKE, charges, deadline).thenApply(readings -> {
            if (!Reading.allFit(readings)
                    && IntStream.range(0, charges.size()).allMatch(i -> lasts(charges.get(i), readings.get(i)))) {
                remember(charges, readings, askedAt);
            }
            return readings;
        });
    }

    /** After an outage, the store may be back by the next call. */
    private static boolean lasts(Charge charge, Reading reading) {
        return !reading.degraded() && (reading.fits() || ChargeKind.of(charge).refusalLasts());
    }

    private static List<Charge> withoutPermitNumbers(List<Charge> charges) {
        return any(charges, charge -> charge.permit() != 0)
                ? charges.stream()
                        .map(each -> each.permit() == 0 ? each : new Charge(each.owner(), each.spec(), each.tokens()))
                        .toList()
                : charges;
    }

    private static int stripe(Charge charge) {
        return charge.owner().stripe(STRIPES);
    }

    /** The readings as they would be now, or null if the store has to be asked. */
    @Nullable
    List<Reading> find(List<Charge> charges, long now) {
        boolean lately = now - refusedAt.get(stripe(charges.get(0))) < LONGEST_NANOS;
        Refusal refusal = lately ? refusals.getIfPresent(withoutPermitNumbers(charges)) : null;
        if (refusal == null) {
            return null;
        }
        long age = TimeUnit.NANOSECONDS.toMillis(Math.max(0, now - refusal.answeredAt()));
        // The store read its clock at some moment between question and answer. To be safe, a refusal ends counting
        // from the question, and the waits that callers are told count from the answer.
        long oldest = TimeUnit.NANOSECONDS.toMillis(now - refusal.askedAt()) + 1;
        List<Reading> aged = new ArrayList<>(charges.size());
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            Reading then = refusal.readings().get(i);
            boolean refunded = refundedAt.get(stripe(charge)) - refusal.askedAt() >= 0;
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
        long now = nanoTime.getAsLong();
        refusals.put(withoutPermitNumbers(charges), new Refusal(readings, askedAt, now));
        refusedAt.set(stripe(charges.get(0)), now);
    }

    /** Voids what was asked about these owners up to now, including calls that are still under way. */
    void forget(List<Charge> charges) {
        long now = nanoTime.getAsLong();
        charges.forEach(charge -> refundedAt.accumulateAndGet(stripe(charge), now, Math::max));
    }

    private record Refusal(List<Reading> readings, long askedAt, long answeredAt) {}
}
