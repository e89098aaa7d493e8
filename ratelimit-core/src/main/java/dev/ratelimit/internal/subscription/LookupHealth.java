package dev.ratelimit.internal.subscription;

import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** How the application's lookup is doing. Trouble is logged once when it begins, and once when it is over. Thread-safe. */
public final class LookupHealth {
    private static final Logger LOG = LoggerFactory.getLogger(LookupHealth.class);
    private static final long QUIET_NANOS = TimeUnit.SECONDS.toNanos(10);
    private static final long FORGOTTEN_NANOS = TimeUnit.MINUTES.toNanos(5);

    private final LongSupplier nanoTime;
    private final Map<Result, LongAdder> results = new EnumMap<>(Result.class);
    private final LongAdder unknownPlans = new LongAdder();
    private volatile @Nullable String problem;
    private volatile long troubledAt;

    /** What became of a lookup. One that is slow took longer than a call waits for it, its time in the queue included. */
    public enum Result {
        ANSWERED,
        SLOW,
        FAILED
    }

    public LookupHealth(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        Stream.of(Result.values()).forEach(result -> results.put(result, new LongAdder()));
    }

    /** Null unless lookups have lately been slow or failing. Safe to show. */
    public @Nullable String problem() {
        return nanoTime.getAsLong() - troubledAt < FORGOTTEN_NANOS ? problem : null;
    }

    public long count(Result result) {
        return counter(result).sum();
    }

    /** How many calls were decided without knowing the caller's plan. */
    public long unknownPlans() {
        return unknownPlans.sum();
    }

    void unknownPlan() {
        unknownPlans.increment();
    }

    void answered(boolean inTime) {
        counter(inTime ? Result.ANSWERED : Result.SLOW).increment();
        if (!inTime) {
            late();
        } else if (problem != null && nanoTime.getAsLong() - troubledAt > QUIET_NANOS) {
            recover();
        }
    }

    /** Gives the exception's type and place, since its message may hold a caller's key. */
    void failed(Throwable failure) {
        counter(Result.FAILED).increment();
        Object place = failure.getStackTrace().length == 0 ? "an unknown place" : failure.getStackTrace()[0];
        trouble("The SubscriptionLookup threw " + failure.getClass().getName() + " at " + place);
    }

    void late() {
        trouble("The SubscriptionLookup is slow: calls are decided before it answers");
    }

    private synchronized void trouble(String what) {
        if (problem() == null) {
            LOG.warn("{}. Known customers keep their last plan, and no month judges the others.", what);
        }
        troubledAt = nanoTime.getAsLong();
        problem = what;
    }

    private synchronized void recover() {
        if (problem != null) {
            problem = null;
            LOG.info("The SubscriptionLookup answers in time again.");
        }
    }

    private LongAdder counter(Result result) {
        return Objects.requireNonNull(results.get(result));
    }
}
