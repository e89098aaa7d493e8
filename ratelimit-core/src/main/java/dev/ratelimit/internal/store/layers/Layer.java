package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Charge;
import java.util.List;
import java.util.function.Predicate;

/** One concern between the engine and a shared store. What it does not override goes on to the next. */
abstract class Layer implements Buckets {

    final Buckets next;

    Layer(Buckets next) {
        this.next = next;
    }

    @Override
    public void clear() {
        next.clear();
    }

    @Override
    public boolean spansOwners() {
        return next.spansOwners();
    }

    @Override
    public void close() {
        next.close();
    }

    /** Every check asks such things, and a stream would cost it more than the rest of the layer. */
    static boolean any(List<Charge> charges, Predicate<Charge> test) {
        for (int i = 0; i < charges.size(); i++) {
            if (test.test(charges.get(i))) {
                return true;
            }
        }
        return false;
    }
}
