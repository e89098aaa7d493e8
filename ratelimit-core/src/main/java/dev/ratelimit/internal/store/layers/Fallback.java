package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.ChargeKind;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Predicate;
import java.util.function.Supplier;

/**
 * Answers when the shared store does not, as each rule's {@code on-store-failure} says: {@code closed} refuses, {@code
 * open} lets the call pass, and {@code local} counts it in this instance's own buckets. A month goes on from the
 * store's last figure, and whatever the store has missed of months and permits becomes {@link Arrears}.
 */
final class Fallback extends Layer {

    private static final long OUTAGE_RETRY_MILLIS = 1000;
    private static final String RESET = "reset";
    private static final String CLEAR = "clear";
    private static final String TAKEN_LOCALLY = "the tokens were taken while the store was away";

    private final MemoryStore local;
    private final Arrears arrears;
    private final Notices notices;
    private final Supplier<BigDecimal> share;

    /** The share is the part of each limit that this instance allows on its own. */
    Fallback(
            Buckets shared,
            MemoryStore local,
            Supplier<BigDecimal> share,
            Notices notices,
            long mostArrears,
            Executor retries) {

        super(shared);
        this.arrears = new Arrears(this, mostArrears, retries, local.clock());
        shared.onDataLoss(arrears::repeat);
        this.notices = notices;
        // Every instance may hold a copy of a bucket that one of them resets.
        notices.on(RESET, this::forget);
        notices.on(CLEAR, text -> forgetAll());

        this.local = local;
        this.share = share;
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        return switch (operation) {
            case TAKE, PEEK -> decide(operation, charges, deadline);
            case ADJUST -> adjust(charges, deadline);
            case RESET ->
                next.apply(operation, charges, deadline).thenApply(readings -> {
                    for (Charge charge : charges) {
                        String notice = String.join(
                                " ",
                                charge.owner().handle(),
                                charge.spec().name(),
                                charge.spec().banName());
                        forget(notice);
                        notices.send(RESET, notice);
                    }
                    return readings;
                });
        };
    }

    @Override
    public void clear() {
        forgetAll();
        next.clear();
        notices.send(CLEAR, "");
    }

    @Override
    public void close() {
        arrears.close();
        next.close();
    }

    private void forgetAll() {
        local.clear();
        arrears.clear();
    }

    private void forget(String ownerAndBuckets) {
        List<String> words = List.of(ownerAndBuckets.split(" ", -1));
        Digest owner = Digest.ofHandle(words.get(0));
        if (owner != null) {
            words.stream().skip(1).forEach(bucket -> {
                local.forget(owner, bucket);
                arrears.forget(owner, bucket);
            });
        }
    }

    private CompletableFuture<List<Reading>> decide(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        List<Charge> owed = arrears.remove(charges);
        if (!owed.isEmpty()) {
            // First, so that the store judges a month by all that was spent.
            return next.apply(Operation.ADJUST, owed, deadline)
                    .exceptionally(failure -> {
                        resendIfMissed(owed, StoreException.of(failure));
                        return List.of();
                    })
                    .thenCompose(paid -> ask(operation, charges, deadline));
        }
        return ask(operation, charges, deadline);
    }

    private CompletableFuture<List<Reading>> ask(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        return next.apply(operation, charges, deadline).handle((readings, thrown) -> {
            if (thrown == null) {
                for (int i = 0; operation == Operation.TAKE && i < charges.size(); i++) {
                    follow(charges.get(i), readings.get(i));
                }
                return readings;
            }
            StoreException failure = StoreException.of(thrown);
            List<Reading> locally = decideLocally(operation, charges, failure);
            if (operation == Operation.TAKE) {
                makeGood(charges, Reading.allFit(locally), failure);
            }
            return locally;
        });
    }

    /** After a call that was decided here. */
    private void makeGood(List<Charge> charges, boolean served, StoreException failure) {
        arrears.whenKnown(failure, fate -> {
            for (Charge charge : charges) {
                if (charge.tokens() != 0) {
                    ChargeKind.of(charge).owedForTake(charge, served, fate).ifPresent(arrears::add);
                }
            }
        });
    }

    private void resendIfMissed(List<Charge> corrections, StoreException failure) {
        arrears.whenKnown(failure, fate -> {
            for (Charge charge : corrections) {
                if (ChargeKind.of(charge).isOwed(charge, fate)) {
                    arrears.add(charge);
                }
            }
        });
    }

    private void follow(Charge charge, Reading reading) {
        if (ChargeKind.of(charge).isCopied(charge, reading, local::hasMirrored)) {
            local.mirror(onShare(charge), reading);
        }
    }

    private List<Reading> decideLocally(Operation operation, List<Charge> charges, StoreException failure) {
        boolean refused = any(charges, charge -> charge.spec().onStoreFailure() == OnStoreFailure.CLOSED);
        // Under overload open rules count too, or a flood could switch them off.
        Predicate<Charge> counts =
                charge -> !refused && (failure.isOverload() || charge.spec().onStoreFailure() == OnStoreFailure.LOCAL);
        Iterator<Reading> counted = local.run(
                        operation,
                        charges.stream().filter(counts).map(this::onShare).toList())
                .iterator();

        Reading.Outage outage = new Reading.Outage(failure.reason(), share.get());
        List<Reading> readings = new ArrayList<>(charges.size());
        for (Charge charge : charges) {
            if (counts.test(charge)) {
                readings.add(degraded(counted.next(), outage));
            } else if (charge.spec().onStoreFailure() == OnStoreFailure.CLOSED) {
                readings.add(new Reading(Status.UNAVAILABLE, 0, OUTAGE_RETRY_MILLIS, 0, outage));
            } else {
                readings.add(new Reading(Status.UNCHECKED, 0, 0, 0, outage));
            }
        }
        return readings;
    }

    /** A correction goes to whoever gave the tokens. What the shared store does not take is kept here. */
    private CompletableFuture<List<Reading>> adjust(List<Charge> charges, StoreDeadline deadline) {
        List<Charge> forShared = any(charges, Charge::degraded)
                ? charges.stream().filter(charge -> !charge.degraded()).toList()
                : charges;
        CompletableFuture<List<Reading>> asked = forShared.isEmpty()
                ? CompletableFuture.completedFuture(List.of())
                : next.apply(Operation.ADJUST, forShared, deadline);
        return asked.handle((answers, thrown) -> {
            StoreException failure = thrown == null ? null : StoreException.of(thrown);
            if (failure != null && deadline.equals(StoreDeadline.BACKGROUND)) {
                throw failure;
            } else if (failure != null) {
                resendIfMissed(forShared, failure);
            }
            List<Reading> readings = new ArrayList<>(charges.size());
            int answered = 0;
            for (Charge charge : charges) {
                if (charge.degraded()) {
                    readings.add(adjustLocally(charge, TAKEN_LOCALLY));
                } else if (failure != null) {
                    readings.add(adjustLocally(charge, failure.reason()));
                } else {
                    readings.add(answers.get(answered));
                    followCorrection(charge, answers.get(answered++), deadline);
                }
            }
            return readings;
        });
    }

    private Reading adjustLocally(Charge charge, String reason) {
        if (charge.degraded() && ChargeKind.of(charge).outlastsOutage()) {
            arrears.add(charge);
        }
        // A permit of the shared store's would never be given back here.
        boolean ours = charge.degraded() || !charge.spec().holdsPermits();
        List<Reading> readings = local.run(ours ? Operation.ADJUST : Operation.PEEK, List.of(onShare(charge)));
        return degraded(readings.get(0), new Reading.Outage(reason, share.get()));
    }

    private void followCorrection(Charge charge, Reading answer, StoreDeadline deadline) {
        if (charge.spec().isMonth()) {
            if (!charge.spec().isTally()) {
                local.mirror(charge.on(charge.spec().withoutBan()), answer);
            }
        } else if (charge.permit() != 0 && charge.tokens() < 0 && !deadline.equals(StoreDeadline.BACKGROUND)) {
            arrears.released(charge);
        } else if (charge.tokens() < 0 && local.hasMirrored(charge)) {
            local.run(Operation.ADJUST, List.of(onShare(charge)));
        }
    }

    private Charge onShare(Charge charge) {
        return ChargeKind.of(charge).onShare(charge, share.get());
    }

    private static Reading degraded(Reading reading, Reading.Outage outage) {
        return new Reading(reading.status(), reading.balance(), reading.waitMillis(), reading.resetMillis(), outage);
    }
}
