package dev.ratelimit.sample.tryit;

import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.sample.tryit.Simulation.Span;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** When requests come, and whether the store is there for them. Each kind is in proportion to the limit. */
enum Traffic {
    EDGE(null),
    STEADY(null),
    FLOOD(null),
    STORE_DOWN_OPEN(OnStoreFailure.OPEN),
    STORE_DOWN_LOCAL(OnStoreFailure.LOCAL),
    STORE_DOWN_CLOSED(OnStoreFailure.CLOSED);

    private static final int PERIODS = 3;

    final @Nullable OnStoreFailure onStoreFailure;

    Traffic(@Nullable OnStoreFailure onStoreFailure) {
        this.onStoreFailure = onStoreFailure;
    }

    /** In order, in milliseconds from the start of a window. */
    List<Long> arrivals(Limit limit) {
        LongStream times = switch (this) {
            case EDGE -> LongStream.concat(burst(limit, 8), burst(limit, 10));
            case STEADY -> evenly(limit, 1);
            case FLOOD -> evenly(limit, 4);
            case STORE_DOWN_OPEN, STORE_DOWN_LOCAL, STORE_DOWN_CLOSED -> evenly(limit, 2);
        };
        return times.boxed().toList();
    }

    /** The middle period, so that the timeline shows the time before and the recovery too. */
    @Nullable
    Span outage(Limit limit) {
        return onStoreFailure == null ? null : new Span(limit.periodMillis(), 2 * limit.periodMillis());
    }

    /** The whole limit: two fifths at this tenth of a period, and the rest a tenth later. */
    private static LongStream burst(Limit limit, int tenth) {
        return LongStream.range(0, limit.count())
                .map(i -> (5 * i < 2 * limit.count() ? tenth : tenth + 1) * limit.periodMillis() / 10);
    }

    private static LongStream evenly(Limit limit, int timesTheRate) {
        long perPeriod = timesTheRate * limit.count();
        return LongStream.range(0, PERIODS * perPeriod).map(i -> i * limit.periodMillis() / perPeriod);
    }
}
