package dev.ratelimit.internal.usage;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.internal.engine.Observer;
import dev.ratelimit.internal.engine.RuleDecision;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.support.SparseLog;
import java.math.BigDecimal;
import java.time.Clock;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Consumer;
import java.util.function.LongFunction;

/**
 * Publishes a {@link QuotaThresholdEvent} once for each threshold and period, in the whole fleet.
 *
 * <p>A decision's figures only raise the question, since they may be estimates, or a month old when a stream ends. A
 * background thread reads the quota afresh, and claims each threshold that it has reached. Whatever is not claimed then,
 * for want of room or of Redis, is asked again at the caller's next call. Under a tolerance, other
 * instances may hold the tokens that reach a threshold, so a call near one also asks after they have sent them.
 */
public final class Thresholds implements Observer, AutoCloseable {

    private static final int MOST_REMEMBERED = 100_000;
    private static final int MOST_PUT_OFF = 10_000;
    // A check serves a second of calls. Others may admit on their readings for one more, and send within another half.
    private static final long AFTER_SENDS_MILLIS = 3000;

    private final Buckets buckets;
    private final Clock clock;
    private final Executor background;
    private final LongFunction<Executor> later;
    private final Estimates estimates;
    private final Consumer<QuotaThresholdEvent> publisher;
    private final Set<Quota.Id> waiting = ConcurrentHashMap.newKeySet();
    private final Set<PutOff> putOff = ConcurrentHashMap.newKeySet();
    private final Cache<Quota.Id, Claimed> claimed = Caffeine.newBuilder()
            .maximumSize(MOST_REMEMBERED)
            .executor(Runnable::run)
            .build();
    private final SparseLog log = new SparseLog(Thresholds.class);

    /** Some instance has claimed every threshold up to this many tokens, so calls past them need not ask again. */
    private record Claimed(long tokens, long untilMillis) {}

    /** One check serves all the calls of a second. */
    private record PutOff(Quota.Id quota, long second) {}

    /**
     * @param background may refuse work. A pool is closed with this
     * @param later gives what runs work after so many milliseconds, on a thread that may block
     */
    public Thresholds(
            Buckets buckets,
            Clock clock,
            Executor background,
            LongFunction<Executor> later,
            Consumer<QuotaThresholdEvent> publisher) {
        this.later = later;
        estimates = new Estimates(buckets, clock, later);
        this.buckets = buckets;
        this.clock = clock;
        this.background = background;
        this.publisher = publisher;
    }

    @Override
    public void decided(RuleDecision decision) {
        if (!decision.allowed()
                && !decision.rule().isEmpty()
                && decision.charge().cost() > 1) {
            estimates.close(decision.charge());
        }
        watch(decision, false);
    }

    @Override
    public void estimating(RuleCharge charge) {
        List<Quota> quotas = Quota.allOf(charge);
        if (!quotas.isEmpty()) {
            estimates.open(charge, quotas, () -> quotas.forEach(this::checkLater));
        }
    }

    /** Another rule has refused the call. A check that ran meanwhile took its estimate off a quota that never held it. */
    @Override
    public void notTaken(RuleCharge charge) {
        if (charge.cost() > 1 && estimates.close(charge)) {
            Quota.allOf(charge).forEach(this::checkLater);
        }
    }

    /** Other calls may have been settled since this one's reading, so that says nothing of where the quota stands. */
    @Override
    public void settled(RuleDecision decision, long actualCost) {
        boolean wasOpen = Quota.mayExist(decision.charge()) && estimates.settle(decision);
        if (wasOpen || actualCost > decision.cost()) {
            watch(decision, true);
        } else if (actualCost < decision.cost() && hasQuotas(decision)) {
            decision.charges().stream()
                    .map(each -> Quota.of(decision.charge(), each.spec()))
                    .filter(Objects::nonNull)
                    .forEach(this::takeBackClaims);
        }
    }

    @Override
    public void forget() {
        claimed.invalidateAll();
        estimates.forget();
    }

    /** What is still waiting has not been claimed, so it is left to the other instances. */
    @Override
    public void close() {
        if (background instanceof ExecutorService pool) {
            pool.shutdownNow();
        }
    }

    private static boolean hasQuotas(RuleDecision decision) {
        return !decision.charges().isEmpty() && !decision.degraded() && Quota.mayExist(decision.charge());
    }

    /** Has each quota checked whose reading is at or near a threshold that is not claimed, or {@code regardless}. */
    private void watch(RuleDecision decision, boolean regardless) {
        for (int i = 0; hasQuotas(decision) && i < decision.charges().size(); i++) {
            BucketSpec spec = decision.charges().get(i).spec();
            Quota quota = Quota.of(decision.charge(), spec);
            if (quota == null) {
                continue;
            }
            long used = spec.limit().capacity() - decision.readings().get(i).balance();
            long reached = quota.thresholdAt(used);
            // A call that crosses always asks: the store may have been emptied since the threshold was claimed.
            if (regardless || (reached > 0 && (used - decision.cost() < reached || !isClaimed(quota, reached)))) {
                checkLater(quota);
            }
            long near = spec.margin() == 0 ? 0 : quota.thresholdAt(used + spec.margin());
            if (near > 0 && !isClaimed(quota, near)) {
                checkAfterSends(quota);
            }
        }
    }

    /** So that a threshold which only an estimate had reached is announced when it really is. */
    private void takeBackClaims(Quota quota) {
        Gauge gauge = used(quota);
        claimed.invalidate(quota.id());
        for (BigDecimal share : quota.shares()) {
            if (!gauge.reading().degraded()
                    && !quota.sharesReached(gauge.used()).contains(share)) {
                ask(Operation.ADJUST, quota.claim(share, gauge).negated());
            }
        }
    }

    /** The quota without its {@link Estimates}. */
    private Gauge used(Quota quota) {
        Charge unsettled = quota.unsettled(0, 0);
        List<Reading> both = buckets.await(Operation.PEEK, List.of(quota.look(), unsettled));
        Reading all = both.get(0);
        long balance = all.balance()
                + unsettled.spec().limit().capacity()
                - both.get(1).balance();
        return new Gauge(
                quota.spec(),
                new Reading(all.status(), balance, all.waitMillis(), all.resetMillis(), all.outage()),
                clock.millis());
    }

    private boolean isClaimed(Quota quota, long threshold) {
        Claimed known = claimed.getIfPresent(quota.id());
        return known != null && threshold <= known.tokens() && clock.millis() < known.untilMillis();
    }

    private void checkAfterSends(Quota quota) {
        PutOff check = new PutOff(quota.id(), clock.millis() / 1000);
        if (putOff.size() < MOST_PUT_OFF && putOff.add(check)) {
            later.apply(AFTER_SENDS_MILLIS).execute(() -> {
                putOff.remove(check);
                checkLater(quota);
            });
        }
    }

    private void checkLater(Quota quota) {
        Quota.Id id = quota.id();
        if (!waiting.add(id)) {
            return;
        }
        try {
            background.execute(() -> {
                // Before the reading, so that a charge which that misses gets a check of its own.
                waiting.remove(id);
                check(quota);
            });
        } catch (RejectedExecutionException full) {
            waiting.remove(id);
            if (!(background instanceof ExecutorService pool && pool.isShutdown())) {
                log.once("full", "Quota events are late, because their listeners do not keep up. Make those @Async.");
            }
        }
    }

    private void check(Quota quota) {
        Gauge gauge = used(quota);
        if (gauge.reading().degraded() || !quota.isStillTheirs()) {
            return;
        }
        for (BigDecimal share : quota.sharesReached(gauge.used())) {
            Charge claim = quota.claim(share, gauge);
            Gauge answer = ask(Operation.TAKE, claim);
            if (answer.reading().degraded()) {
                return;
            }
            long halfPeriod = quota.spec().limit().periodMillis() / 2;
            if (answer.resetAtMillis() - gauge.resetAtMillis() > halfPeriod) {
                // The period ended between the two calls, and this token is the next one's.
                if (answer.reading().fits()) {
                    ask(Operation.ADJUST, claim.negated());
                }
                return;
            }
            if (answer.reading().fits()) {
                publish(quota.event(share, gauge));
            }
        }
        claimed.put(quota.id(), new Claimed(quota.thresholdAt(gauge.used()), gauge.resetAtMillis()));
    }

    private Gauge ask(Operation operation, Charge charge) {
        Reading reading = buckets.await(operation, List.of(charge)).get(0);
        return new Gauge(charge.spec(), reading, clock.millis());
    }

    private void publish(QuotaThresholdEvent event) {
        try {
            publisher.accept(event);
        } catch (Exception | AssertionError | LinkageError e) {
            log.failure("A listener for QuotaThresholdEvent", e, "The event is not published again.");
        }
    }
}
