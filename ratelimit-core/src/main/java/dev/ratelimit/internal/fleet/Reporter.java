package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Threads;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends this instance's records to Redis once a second while there are new ones, and otherwise only a heartbeat. */
public final class Reporter implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
    private static final String JOINED_OR_LEFT = "fleet";
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);
    private static final long HEARTBEAT = 15 * SECOND;
    // Time for the instances that are starting, or that Redis has forgotten too, to announce themselves.
    private static final long SETTLING = 3 * SECOND;
    private static final int FAILURES_BEFORE_WARNING = 3;

    private final String id;
    private final Supplier<Member.Status> status;
    private final Recorder recorder;
    private final RedisRecords redis;
    private final BooleanSupplier reachable;
    private final Notices notices;
    private final Headcount headcount;
    private final LongSupplier nanoTime;
    private final Thread thread = Threads.daemons("fleet").newThread(this::run);
    private final Semaphore wakeUps = new Semaphore(0);
    private final AtomicBoolean rollChanged = new AtomicBoolean();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private volatile boolean closing;
    private volatile @Nullable String problem;

    // Only the reporting thread uses these.
    private Member.@Nullable Status announced;
    private @Nullable Report unanswered;
    private long reports;
    private long joinedAt;
    private long nextHeartbeat;
    private long nextAttempt;
    private int failures;

    /** Redis is left alone while it is not {@code reachable}. */
    public Reporter(
            String id,
            Supplier<Member.Status> status,
            Recorder recorder,
            RedisRecords redis,
            BooleanSupplier reachable,
            Notices notices,
            Headcount headcount,
            LongSupplier nanoTime) {
        this.id = id;
        this.status = status;
        this.recorder = recorder;
        this.redis = redis;
        this.reachable = reachable;
        this.notices = notices;
        this.headcount = headcount;
        this.nanoTime = nanoTime;
        nextAttempt = nanoTime.getAsLong();
        joinedAt = nextAttempt;
        notices.on(JOINED_OR_LEFT, who -> {
            if (!who.equals(id) && !rollChanged.getAndSet(true)) {
                wakeUps.release();
            }
        });
    }

    public void start() {
        thread.start();
    }

    /** Sends what is left and takes the instance off the list, if that can be done quickly. */
    @Override
    public void close() {
        closing = true;
        wakeUps.release();
        if (thread.isAlive() && reachable.getAsBoolean()) {
            Threads.completes(stopped, SECOND / 2);
        }
    }

    /** The records of every instance. Throws {@link StoreException} if Redis is away, or lacks this instance's. */
    RedisRecords shared() {
        String reason = reachable.getAsBoolean() ? problem : "Redis is not available";
        if (reason != null) {
            throw new StoreException(StoreException.Kind.ERROR, reason);
        }
        return redis;
    }

    /** One round of reporting. */
    void report() {
        if (!reachable.getAsBoolean()) {
            lostTouch();
            // What failed was the start of this outage, so its end is worth an attempt at once.
            nextAttempt = nanoTime.getAsLong();
        } else if (nanoTime.getAsLong() - nextAttempt >= 0) {
            try {
                send(status.get());
                if (failures >= FAILURES_BEFORE_WARNING) {
                    LOG.info("This instance reports to the fleet again.");
                }
                failures = 0;
                problem = null;
            } catch (RuntimeException e) {
                failed(StoreException.of(e).reason());
            }
        }
    }

    private void run() {
        try {
            while (!closing) {
                report();
                // Asking whether Redis is back costs nothing, and a new instance should be listed at once.
                if (wakeUps.tryAcquire(announced == null ? SECOND / 10 : SECOND, TimeUnit.NANOSECONDS)) {
                    wakeUps.drainPermits();
                }
            }
            if (announced != null && reachable.getAsBoolean()) {
                sendRecords(announced);
                redis.leave(id);
                notices.send(JOINED_OR_LEFT, id);
            }
        } catch (InterruptedException | RuntimeException e) {
            LOG.debug("This instance stays on the fleet's list until it is missed", e);
        } finally {
            stopped.complete(null);
        }
    }

    private void send(Member.Status now) {
        if (rollChanged.getAndSet(false) || !now.equals(announced) || nanoTime.getAsLong() - nextHeartbeat >= 0) {
            announce(now);
        }
        if (!sendRecords(now)) {
            announce(now);
            sendRecords(now);
        }
    }

    private void announce(Member.Status now) {
        RedisRecords.RollCall roll = redis.announce(id, now);
        long time = nanoTime.getAsLong();
        // After an outage everyone is silent, and must get the same time to answer as after a loss of data.
        if (roll.isNew() || announced == null) {
            joinedAt = time;
            notices.send(JOINED_OR_LEFT, id);
        }
        if (roll.isNew()) {
            unanswered = null;
            recorder.periods().forEach(Period::markAllUnsent);
        }
        announced = now;
        boolean settled = time - joinedAt >= SETTLING;
        int present = (int) roll.members().stream().filter(it -> !it.isSilent()).count();
        headcount.counted(settled ? present : Math.max(present, headcount.lastSeen()), settled);
        nextHeartbeat = settled ? time + HEARTBEAT : joinedAt + SETTLING;
    }

    /** False if Redis has forgotten this instance. */
    private boolean sendRecords(Member.Status now) {
        if (unanswered != null && !deliver(unanswered, now)) {
            return false;
        }
        for (Period period : recorder.periods()) {
            Report report = Report.of(++reports, period);
            if (!report.isEmpty() && !deliver(report, now)) {
                return false;
            }
        }
        return true;
    }

    private boolean deliver(Report report, Member.Status now) {
        unanswered = report;
        boolean known = redis.add(id, now, report);
        unanswered = null;
        report.markSent();
        return known;
    }

    private void lostTouch() {
        announced = null;
        headcount.doubt();
    }

    /** The first failures may be the start of an outage, which has the circuit breaker's warning. */
    private void failed(String reason) {
        lostTouch();
        problem = "this instance cannot report: " + reason;
        failures++;
        nextAttempt = nanoTime.getAsLong() + (failures < FAILURES_BEFORE_WARNING ? SECOND : HEARTBEAT);
        if (failures == FAILURES_BEFORE_WARNING) {
            LOG.warn(
                    "This instance cannot report to the fleet: {}. Limits are not affected, but the endpoints show "
                            + "this instance alone. ratelimit.fleet.enabled=false turns reporting off.",
                    reason);
        }
    }
}
