package dev.ratelimit.internal.store;

import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * One call to a store that can take only a part of it at a time. The earlier parts' tokens are given back if a later one
 * refuses, so that the outcome is that of one call.
 */
public final class Steps {
    private final List<Charge> charges;
    private final Function<Charge, ?> partOf;
    private final BiFunction<Operation, List<Charge>, CompletableFuture<List<Reading>>> store;
    // By identity, since hashing a charge goes through its whole spec.
    private final IdentityHashMap<Charge, Reading> answers = new IdentityHashMap<>();
    private final List<Charge> taken = new ArrayList<>();
    private boolean refused;

    /** Charges for which {@code partOf} gives the same go together. */
    public Steps(
            List<Charge> charges,
            Function<Charge, ?> partOf,
            BiFunction<Operation, List<Charge>, CompletableFuture<List<Reading>>> store) {
        this.charges = charges;
        this.partOf = partOf;
        this.store = store;
    }

    public CompletableFuture<List<Reading>> run(Operation operation) {
        Map<Object, List<Charge>> parts =
                charges.stream().collect(Collectors.groupingBy(partOf, LinkedHashMap::new, Collectors.toList()));
        CompletableFuture<?> steps = Waiter.DONE;
        for (List<Charge> part : parts.values()) {
            steps = steps.thenCompose(before -> operation == Operation.TAKE ? take(part) : ask(operation, part));
        }
        return steps.thenCompose(all -> refused ? refund() : Waiter.DONE)
                .thenApply(all -> charges.stream().map(this::answerTo).toList());
    }

    /** After a refusal the others are only looked at, unless one call would have started a ban there. */
    private CompletableFuture<Void> take(List<Charge> part) {
        if (!refused) {
            return ask(Operation.TAKE, part);
        }
        return ask(Operation.PEEK, part)
                .thenCompose(seen -> part.stream().anyMatch(this::startsBan) ? ask(Operation.TAKE, part) : Waiter.DONE);
    }

    private CompletableFuture<Void> ask(Operation operation, List<Charge> part) {
        return store.apply(operation, part).thenAccept(readings -> note(part, readings, operation));
    }

    /** Takes in an answer. */
    public void note(List<Charge> asked, List<Reading> readings, Operation operation) {
        for (int i = 0; i < asked.size(); i++) {
            answers.put(asked.get(i), readings.get(i));
        }
        if (operation == Operation.TAKE && Reading.allFit(readings)) {
            taken.addAll(asked);
        } else {
            refused |= operation == Operation.TAKE;
        }
    }

    /** Gives back what has been taken. */
    public CompletableFuture<Void> refund() {
        List<Charge> refunds = new ArrayList<>();
        for (Charge charge : taken) {
            Reading then = answerTo(charge);

            if ((then.counted() || ChargeKind.of(charge).outlastsOutage()) && charge.tokens() > 0) {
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
        return new Steps(refunds, partOf, store).run(Operation.ADJUST).thenAccept(readings -> {});
    }

    private boolean startsBan(Charge charge) {
        return answerTo(charge).status() == Reading.Status.EXHAUSTED
                && charge.spec().banMillis() > 0;
    }

    private Reading answerTo(Charge charge) {
        return Objects.requireNonNull(answers.get(charge));
    }
}
