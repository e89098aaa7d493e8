package dev.ratelimit.internal.engine;

import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import java.util.List;

/** Which of a rule's limits speaks for the rule. */
final class StrictestLimit {

    private StrictestLimit() {}

    /** A refusal beats a pass, then the longer wait, then the fewer tokens left. */
    static int indexIn(List<Charge> charges, List<Reading> readings) {
        int most = 0;
        for (int i = 1; i < readings.size(); i++) {
            Reading next = readings.get(i);
            Reading best = readings.get(most);
            boolean stricter = next.fits()
                    ? best.fits() && tokensLeft(charges.get(i), next) < tokensLeft(charges.get(most), best)
                    : best.fits() || next.waitMillis() > best.waitMillis();
            most = stricter ? i : most;
        }
        return most;
    }

    /** For comparing. A permit says least about what is left, since it comes back at once. */
    static long tokensLeft(Charge charge, Reading reading) {
        return charge.spec().holdsPermits() ? Long.MAX_VALUE / 2 + reading.remaining() : reading.remaining();
    }
}
