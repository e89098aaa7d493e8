package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Operation;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.Reading.Status;
import dev.ratelimit.internal.store.StoreDeadline;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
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
    public List<Reading> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        if (operation == Operation.ADJUST || !haveStrikes(charges)) {
            return next.apply(operation, charges, deadline);
        }
        List<Charge> all = new ArrayList<>(charges);
        // No tokens: this only asks how many strikes are left, and whether there is a ban.
        charges.forEach(charge -> Optional.ofNullable(charge.spec().strikes())
                .ifPresent(spec -> all.add(new Charge(charge.owner(), spec, 0))));
        List<Reading> answers = next.apply(operation, all, deadline);

        Iterator<Reading> strikes = answers.listIterator(charges.size());
        List<Reading> readings = new ArrayList<>(answers.subList(0, charges.size()));
        for (int i = 0; i < charges.size(); i++) {
            Charge charge = charges.get(i);
            BucketSpec spec = charge.spec().strikes();
            if (spec == null) {
                continue;
            }
            Reading own = readings.get(i);
            Reading ban = strikes.next();
            if (operation == Operation.TAKE
                    && own.status() == Status.EXHAUSTED
                    && ban.status() == Status.FITS
                    && ban.remaining() < charge.tokens()) {
                // The store refuses this, and so starts the ban.
                ban = next.apply(operation, List.of(new Charge(charge.owner(), spec, charge.tokens(), 0, 0)), deadline)
                        .get(0);
            }
            if (ban.counted() && !ban.fits()) {
                readings.set(
                        i,
                        new Reading(
                                ban.status(),
                                own.balance(),
                                Math.max(own.waitMillis(), ban.waitMillis()),
                                own.resetMillis(),
                                own.outage()));
            }
        }
        return readings;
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
