package dev.ratelimit.internal.fleet;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Poller;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sends this instance's records to the store once a second while there are new ones, and otherwise only a heartbeat. */
final class Reporter implements AutoCloseable {

    private static final Logger LOG = LoggerFactory.getLogger(Reporter.class);
    private static final String JOINED_OR_LEFT = "fleet";
    private static final long SECOND = TimeUnit.SECONDS.toNanos(1);
    private static final long HEARTBEAT = 15 * SECOND;
    // Time for the instances that are starting, or that the store has forgotten too, to announce themselves.
    private static final long SETTLING = 3 * SECOND;
    private static final int FAILURES_BEFORE_WARNING = 3;

    private final String id;
    private final Supplier<Member.Status> status;
    private final Recorder recorder;
    private final FleetStore store;
    private final BooleanSupplier reachable;
    private final Notices notices;
    private final FleetSize fleetSize;
    private final LongSupplier nanoTime;
    private final Clock clock;
    private final Poller poller = new Poller("fleet", woken -> poll());
    private final AtomicBoolean membersChanged = new AtomicBoolean();
    private final CompletableFuture<Void> stopped = new CompletableFuture<>();
    private volatile boolean closing;
    private volatile @Nullable String problem;
    private volatile List<Member> lastPresent = List.of();
    private volatile long lostAtMillis;

    // Only the reporting thread uses these.
    private Member.@Nullable Status announced;
    private FleetStore.@Nullable Report unanswered;
    private long reports;
    private long joinedAt;
    private long announcedAtMillis;
    private long nextHeartbeat;
    private long nextAttempt;
    private int failures;

    /** The store is left alone while it is not {@code reachable}. */
    Reporter(
            Supplier<Member.Status> status,
            Recorder recorder,
            FleetStore store,
            BooleanSupplier reachable,
            Notices notices,
            FleetSize fleetSize,
            LongSupplier nanoTime) {
        id = recorder.instance;
        this.status = status;
        this.recorder = recorder;
        this.store = store;
        clock = recorder.clock;
        this.reachable = reachable;
        this.notices = notices;
        this.fleetSize = fleetSize;
        this.nanoTime = nanoTime;
        nextAttempt = nanoTime.getAsLong();
        joinedAt = nextAttempt;
        notices.on(JOINED_OR_LEFT, who -> {
            if (!who.equals(id) && !membersChanged.getAndSet(true)) {
                poller.wake();
            }
        });
    }

    void start() {
        poller.start();
    }

    /** Sends what is left and takes the instance off the list, if that can be done quickly. */
    @Override
    public void close() {
        closing = true;
        poller.wake();
        if (poller.isRunning() && reachable.getAsBoolean()) {
            Threads.completes(stopped, SECOND / 2);
        }
    }

    /** The records of every instance. Throws {@link StoreException} if the store is away, or lacks this instance's. */
    Records shared() {
        String reason = reachable.getAsBoolean() ? problem : store.name() + " is not available";
        if (reason != null) {
            throw new StoreException(StoreException.Kind.ERROR, reason);
        }
        return store;
    }

    /** Those who were running when the store last answered. */
    List<Member> lastPresent() {
        return lastPresent;
    }

    /** When the store turned out to have lost its records, if that was within the last hour. */
    Optional<Instant> lostAt() {
        return Optional.of(lostAtMillis).filter(this::isRecent).map(Instant::ofEpochMilli);
    }

    private boolean isRecent(long millis) {
        return clock.millis() - millis < TimeUnit.HOURS.toMillis(1);
    }

    String storeName() {
        return store.name();
    }

    /** One round of reporting. */
    void report() {
        if (!reachable.getAsBoolean()) {
            disconnected();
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

    private long poll() {
        if (closing) {
            leave();
        } else {
            report();
        }
        // Asking whether the store is back costs nothing, and a new instance should be listed at once.
        return announced == null ? 100 : 1000;
    }

    private void leave() {
        try {
            if (announced != null && reachable.getAsBoolean()) {
                sendRecords(announced);
                store.leave(id);
                notices.send(JOINED_OR_LEFT, id);
            }
        } catch (RuntimeException e) {
            LOG.debug("This instance stays on the fleet's list until it is missed", e);
        } finally {
            stopped.complete(null);
            poller.close();
        }
    }

    private void send(Member.Status now) {
        if (membersChanged.getAndSet(false) || !now.equals(announced) || nanoTime.getAsLong() - nextHeartbeat >= 0) {
            announce(now);
        }
        if (!sendRecords(now)) {
            announce(now);
            sendRecords(now);
        }
    }

    private void announce(Member.Status now) {
        FleetStore.Membership membership = store.announce(id, now);
        long time = nanoTime.getAsLong();
        // After an outage everyone is silent, and must get the same time to answer as after a loss of data.
        if (membership.isNew() || announced == null) {
            joinedAt = time;
            notices.send(JOINED_OR_LEFT, id);
        }
        if (membership.isNew()) {
            // After a longer silence, the store may have dropped this instance on purpose.
            lostAtMillis = isRecent(announcedAtMillis) ? clock.millis() : lostAtMillis;
            unanswered = null;
            recorder.periods().forEach(Period::markAllUnsent);
        }
        announced = now;
        announcedAtMillis = clock.millis();
        boolean settled = time - joinedAt >= SETTLING;
        List<Member> reporting =
                membership.members().stream().filter(it -> !it.isSilent()).toList();
        lastPresent = settled || reporting.size() > lastPresent.size() ? reporting : lastPresent;
        int present = reporting.size();
        fleetSize.counted(settled ? present : Math.max(present, fleetSize.lastSeen()), settled);
        nextHeartbeat = settled ? time + HEARTBEAT : joinedAt + SETTLING;
    }

    /** False if the store has forgotten this instance. */
    private boolean sendRecords(Member.Status now) {
        if (unanswered != null && !deliver(unanswered, now)) {
            return false;
        }
        for (Period period : recorder.periods()) {
            FleetStore.Report next = period.takeReport(++reports);
            boolean empty = next.counts().isEmpty()
                    && next.offenders().isEmpty()
                    && next.clients().isEmpty();
            if (!empty && !deliver(next, now)) {
                return false;
            }
        }
        return true;
    }

    private boolean deliver(FleetStore.Report report, Member.Status now) {
        unanswered = report;
        boolean known = store.add(id, now, report, (report.period() + Period.KEPT) * Period.MILLIS - clock.millis());
        unanswered = null;
        return known;
    }

    private void disconnected() {
        announced = null;
        fleetSize.markUnknown();
    }

    /** The first failures may be the start of an outage, which has the circuit breaker's warning. */
    private void failed(String reason) {
        disconnected();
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
