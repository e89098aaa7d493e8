package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/**
 * For a store that cannot hold two owners' buckets in one call, such as a Redis Cluster. It asks owner by owner, and
 * gives back the earlier owners' tokens if a later one refuses, so that the outcome is that of one call.
 */
final class SplitByOwner implements Buckets {

    private final Buckets next;
    private final BooleanSupplier spansOwners;

    SplitByOwner(Buckets next, BooleanSupplier spansOwners) {
        this.next = next;
        this.spansOwners = spansOwners;
    }

    @Override
    public List<Reading> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (haveOneOwner(charges)) {
            return next.apply(operation, charges, deadline);
        }
        if (spansOwners.getAsBoolean()) {
            List<Reading> readings = next.apply(operation, charges, deadline);
            // A Cluster behind one address shows what it is only by turning such a call away.
            if (spansOwners.getAsBoolean() || readings.stream().noneMatch(Reading::degraded)) {
                return readings;
            }
            if (operation == Operation.TAKE && Reading.allFit(readings)) {
                Map<Charge, Reading> alone = new HashMap<>();
                IntStream.range(0, charges.size()).forEach(i -> alone.put(charges.get(i), readings.get(i)));
                refund(charges, alone, deadline);
            }
        }
        Map<Digest, List<Charge>> byOwner = new LinkedHashMap<>();
        charges.forEach(charge -> byOwner.computeIfAbsent(charge.owner(), owner -> new ArrayList<>())
                .add(charge));
        Map<Charge, Reading> answers = new LinkedHashMap<>();
        if (operation == Operation.TAKE) {
            take(byOwner.values(), answers, deadline);
        } else {
            byOwner.values().forEach(owned -> ask(operation, owned, answers, deadline));
        }
        return charges.stream()
                .map(charge -> Objects.requireNonNull(answers.get(charge)))
                .toList();
    }

    @Override
    public void clear() {
        next.clear();
    }

    private void take(Collection<List<Charge>> owners, Map<Charge, Reading> answers, StoreDeadline deadline) {
        List<Charge> taken = new ArrayList<>();
        boolean refused = false;
        for (List<Charge> owned : owners) {
            // After a refusal the others are only looked at, unless one call would have started a ban there.
            if (refused && !startsBan(owned, ask(Operation.PEEK, owned, answers, deadline))) {
                continue;
            }
            if (Reading.allFit(ask(Operation.TAKE, owned, answers, deadline))) {
                taken.addAll(owned);
            } else {
                refused = true;
            }
        }
        if (refused) {
            refund(taken, answers, deadline);
        }
    }

    private void refund(List<Charge> taken, Map<Charge, Reading> answers, StoreDeadline deadline) {
        List<Charge> refunds = new ArrayList<>();
        for (Charge charge : taken) {
            Reading then = Objects.requireNonNull(answers.get(charge));
            // A month is charged even by a rule that fails open.
            if ((then.counted() || charge.spec().algorithm() == Algorithm.MONTH) && charge.tokens() > 0) {
                refunds.add(charge.correction(-charge.tokens(), then, 0));
                answers.put(
                        charge,
                        new Reading(
                                then.status(),
                                then.balance() + charge.tokens(),
                                then.waitMillis(),
                                then.resetMillis(),
                                then.outage()));
            }
        }
        if (!refunds.isEmpty()) {
            apply(Operation.ADJUST, refunds, deadline);
        }
    }

    private List<Reading> ask(
            Operation operation, List<Charge> owned, Map<Charge, Reading> answers, StoreDeadline deadline) {
        List<Reading> readings = next.apply(operation, owned, deadline);
        for (int i = 0; i < owned.size(); i++) {
            answers.put(owned.get(i), readings.get(i));
        }
        return readings;
    }

    private static boolean startsBan(List<Charge> charges, List<Reading> readings) {
        return IntStream.range(0, charges.size())
                .anyMatch(i -> readings.get(i).status() == Reading.Status.EXHAUSTED
                        && charges.get(i).spec().banMillis() > 0);
    }

    private static boolean haveOneOwner(List<Charge> charges) {
        for (Charge charge : charges) {
            if (!charge.owner().equals(charges.get(0).owner())) {
                return false;
            }
        }
        return true;
    }
}
