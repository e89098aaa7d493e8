package dev.ratelimit.internal.usage;

import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.store.Reading;

/** A bucket's reading in a customer's terms. {@code atMillis} is when it was read, by this instance's clock. */
record Gauge(BucketSpec spec, Reading reading, long atMillis) {

    long used() {
        return spec.limit().capacity() - reading.balance();
    }

    /** When the present month or window ends; for any other bucket, when it is full again. */
    long resetAtMillis() {
        long full = atMillis + reading.resetMillis();
        if (spec.isMonth()) {
            return reading.resetMillis() == 0
                    ? spec.months().around(atMillis).end()
                    : spec.months().exactEnd(full);
        } else if (spec.algorithm() != Algorithm.FIXED_WINDOW) {
            return full;
        }
        long period = spec.limit().periodMillis();
        if (reading.resetMillis() == 0) {
            return (atMillis / period + 1) * period;
        }
        // A debt takes several windows to clear. Rounding removes the error that clocks and networks add.
        long end = atMillis + (reading.resetMillis() - 1) % period + 1;
        return (end + period / 2) / period * period;
    }
}
