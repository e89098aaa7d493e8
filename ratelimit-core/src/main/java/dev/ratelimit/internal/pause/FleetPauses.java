package dev.ratelimit.internal.pause;

import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Poller;
import dev.ratelimit.internal.support.SparseLog;
import java.time.Clock;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Every instance's pauses. Calls read a copy in memory, so a pause costs them no round trip and outlasts an outage. The
 * copy follows the store at once when an instance says so, and by polling in case that notice is lost.
 */
public final class FleetPauses implements Pauses, AutoCloseable {

    private static final Duration LONGEST = Duration.ofDays(1);
    private static final String TOPIC = "pauses";
    private static final long POLL_MILLIS = 2000;
    private static final int IDLE_POLLS_SKIPPED = 15;
    // Some services refuse a command with 4,000 arguments.
    private static final int MOST_PER_CALL = 1000;
    private static final long REST_MILLIS = 50;
    private static final int PAUSES_PER_MILLI_OF_REST = 20;

    private final PauseTable table;
    private final @Nullable PauseStore store;
    private final Notices notices;
    private final BooleanSupplier reachable;
    private final Clock clock;
    private final SparseLog log = new SparseLog(FleetPauses.class);
    private final CompletableFuture<Void> firstRead = new CompletableFuture<>();
    private final Poller poller = new Poller("pauses", this::poll);
    private volatile boolean used;
    private String epoch = "";
    private boolean inStep;
    private int skipped;

    /** An instance that is alone has no store. */
    public FleetPauses(@Nullable PauseStore store, Notices notices, BooleanSupplier reachable, Clock clock) {
        table = new PauseTable(clock);
        this.store = store;
        this.notices = notices;
        this.reachable = reachable;
        this.clock = clock;
        if (store == null) {
            firstRead.complete(null);
        } else {
            notices.on(TOPIC, text -> poller.wake());
            notices.onGap(() -> used = true);
            poller.start();
        }
    }

    /** Completes once the store has been asked for the pauses that began before this instance did. */
    public Future<?> firstRead() {
        return firstRead;
    }

    @Override
    public long endMillis(RuleCharge charge) {
        // Read first, so that requests do not all write to the same memory.
        if (!used) {
            used = true;
        }
        return table.isEmpty() ? 0 : table.endOf(name(charge));
    }

    @Override
    public void pause(RuleCharge charge, Duration duration) {
        long millis = (duration.compareTo(LONGEST) > 0 ? LONGEST : duration).toMillis();
        // There is one shared key for each rule, so these cannot fill the table, and must not be crowded out of it.
        table.extend(name(charge), millis, charge.key().isShared());
        poller.wake();
    }

    @Override
    public void lift(List<RuleCharge> charges) {
        liftNamed(charges.stream().map(FleetPauses::name));
    }

    @Override
    public void liftAll() {
        liftNamed(table.names().stream());
    }

    @Override
    public void close() {
        poller.close();
    }

    private void liftNamed(Stream<String> names) {
        List<String> paused = names.filter(name -> table.endOf(name) > 0).toList();
        if (store == null || paused.isEmpty()) {
            table.remove(paused);
        } else if (reachable.getAsBoolean()) {
            exchange(store, paused);
        } else {
            throw new StoreException(
                    StoreException.Kind.ERROR, store.name() + " cannot be reached, so the pause stays");
        }
    }

    private long poll(boolean told) throws InterruptedException {
        // A connection can die in silence, so only an instance that is idle relies on notices.
        if (told || !inStep || used || !table.isEmpty() || !notices.areArriving() || skipped++ == IDLE_POLLS_SKIPPED) {
            used = false;
            skipped = 0;
            inStep = reachable.getAsBoolean() && tryExchange(Objects.requireNonNull(store), told);
            // Each exchange reads every pause, so the more there are, the more changes it should gather.
            Thread.sleep(REST_MILLIS + table.size() / PAUSES_PER_MILLI_OF_REST);
        }
        return firstRead.isDone() ? POLL_MILLIS : 0;
    }

    private boolean tryExchange(PauseStore shared, boolean told) {
        try {
            if (told || !table.isEmpty() || !shared.isEmpty()) {
                exchange(shared, List.of());
            }
            return true;
        } catch (RuntimeException e) {
            if (!table.unsent().isEmpty()) {
                log.failure("Sharing a pause", e, "It holds on this instance, and will be sent again.");
            }
            return false;
        } finally {
            firstRead.complete(null);
        }
    }

    /** Sends what is new here, and reads everything. One at a time, so that an old reply never undoes a newer one. */
    private synchronized void exchange(PauseStore shared, List<String> lifted) {
        Map<String, Long> unsent = table.unsent().entrySet().stream()
                .limit(MOST_PER_CALL)
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
        Map<String, Long> changes = new HashMap<>();
        long now = clock.millis();
        unsent.forEach((name, end) -> changes.put(name, Math.max(1, end - now)));
        lifted.forEach(name -> changes.put(name, 0L));
        PauseStore.Snapshot all = shared.exchange(changes);
        table.remove(lifted);
        table.sent(unsent);
        boolean lost = !all.epoch().equals(epoch) && !epoch.isEmpty();
        if (lost) {
            table.sendAgain();
        }
        if (lost || unsent.size() == MOST_PER_CALL) {
            poller.wake();
        }
        epoch = all.epoch();
        table.adopt(all.millisLeft());
        if (!changes.isEmpty()) {
            notices.send(TOPIC, "");
        }
    }

    private static String name(RuleCharge charge) {
        return charge.key().digest() + ":" + charge.rule().id();
    }
}
