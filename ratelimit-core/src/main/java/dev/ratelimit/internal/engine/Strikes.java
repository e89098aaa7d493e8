package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.support.Waiter;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;

/**
 * Bans for rules that count only failures, or only successes. Such a rule's bucket also holds the tokens of calls that
 * are still running, so a refusal there proves nothing against the caller. A second bucket, the strikes, is charged only
 * once a call has ended and counts, and only that one starts a ban.
 */
final class Strikes implements Buckets {

    private final Buckets next;

    Strikes(Buckets next) {
        this.next = next;
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (operation == Operation.ADJUST || !haveStrikes(charges)) {
            return next.apply(operation, charges, deadline);
        }
        List<Charge> all = new ArrayList<>(charges);
        // No tokens: this only asks how many strikes are left, and whether there is a ban.
        charges.forEach(charge -> Optional.ofNullable(charge.spec().strikes())
                .ifPresent(spec -> all.add(new Charge(charge.owner(), spec, 0))));
        return next.apply(operation, all, deadline).thenCompose(answers -> {
            List<Reading> readings = new ArrayList<>(answers.subList(0, charges.size()));
            Iterator<Reading> strikes = answers.listIterator(charges.size());
            CompletableFuture<?> judged = Waiter.DONE;
            for (int i = 0; i < charges.size(); i++) {
                int index = i;
                if (charges.get(i).spec().strikes() != null) {
                    Reading left = strikes.next();
                    judged = judged.thenCompose(
                                    before -> ban(operation, charges.get(index), readings.get(index), left, deadline))
                            .thenAccept(ban -> readings.set(index, under(ban, readings.get(index))));
                }
            }
            return judged.thenApply(done -> readings);
        });
    }

    /** With no strike left, the store refuses one more, and so starts the ban. */
    private CompletableFuture<Reading> ban(
            Operation operation, Charge charge, Reading own, Reading strikes, StoreDeadline deadline) {
        if (operation != Operation.TAKE
                || own.status() != Status.EXHAUSTED
                || strikes.status() != Status.FITS
                || strikes.remaining() >= charge.tokens()) {
            return CompletableFuture.completedFuture(strikes);
        }
        Charge strike =
                new Charge(charge.owner(), Objects.requireNonNull(charge.spec().strikes()), charge.tokens(), 0, 0);
        return next.apply(operation, List.of(strike), deadline).thenApply(answer -> answer.get(0));
    }

    private static Reading under(Reading ban, Reading own) {
        return !ban.counted() || ban.fits()
                ? own
                : new Reading(
                        ban.status(),
                        own.balance(),
                        Math.max(own.waitMillis(), ban.waitMillis()),
                        own.resetMillis(),
                        own.outage());
    }

    @Override
    public void clear() {
        next.clear();
    }

    /** What these charges come to in strikes, now that they count. */
    static Stream<Charge> of(List<Charge> charges) {
        return charges.stream()
                .flatMap(charge -> Stream.ofNullable(charge.spec().strikes()).map(charge::on));
    }

    static boolean haveStrikes(List<Charge> charges) {
        for (Charge charge : charges) {
            if (charge.spec().strikes() != null) {
                return true;
            }
        }
        return false;
    }
}
