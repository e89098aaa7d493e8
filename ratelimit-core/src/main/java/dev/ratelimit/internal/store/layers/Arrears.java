package dev.ratelimit.internal.store.layers;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.SparseLog;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What the store has yet to hear of because it was away: tokens of months, and permits that have been given back. A rate
 * forgets an outage within its period, but a month's count would stay wrong, and a permit taken for its lease. Thread-safe.
 */
final class Arrears {

    private static final Logger LOG = LoggerFactory.getLogger(Arrears.class);
    // Requests queue behind these, so one round is a few milliseconds of Redis's time.
    private static final int MOST_PER_ROUND = 128;
    private static final int RELEASES_KEPT = 4096;
    // Far longer than a lease, since a frozen Redis begins the lease of a queued call only when it thaws.
    private static final Duration RELEASE_KEPT = Duration.ofHours(1);
    private static final Duration LONGEST_SHUTDOWN = Duration.ofSeconds(3);

    private final Buckets store;
    private final long most;
    private final Executor later;
    private final Clock clock;
    private final SparseLog log = new SparseLog(Arrears.class);
    private final Map<Id, Item> items = new LinkedHashMap<>();
    private final AtomicReferenceArray<@Nullable Charge> releases = new AtomicReferenceArray<>(RELEASES_KEPT);
    private final AtomicInteger releaseCount = new AtomicInteger();
    private final AtomicReference<@Nullable Supplier<Iterator<Charge>>> reminders = new AtomicReference<>();
    private final AtomicBoolean sending = new AtomicBoolean();
    private final Map<Object, CompletableFuture<?>> undecided = new ConcurrentHashMap<>();
    private Iterator<Charge> reminding = Collections.emptyIterator();
    private volatile boolean empty = true;
    private volatile boolean closed;

    private record Id(Digest owner, String name, long permit) {
        Id(Charge charge) {
            this(charge.owner(), charge.spec().name(), charge.permit());
        }
    }

    private record Item(Charge charge, long untilMillis) {
        /** Whether a second time would change nothing. */
        boolean isRepeatable() {
            return charge.tokens() == 0 || charge.permit() != 0;
        }

        Item plus(Item next) {
            if (charge.permit() != 0 || (next.untilMillis > untilMillis && !isRepeatable() && !next.isRepeatable())) {
                return next;
            }
            Item fuller = charge.spec().isTally() ? next : this;
            return new Item(
                    new Charge(charge.owner(), fuller.charge.spec(), charge.tokens() + next.charge.tokens()),
                    fuller.untilMillis);
        }
    }

    /** @param later runs a task after a moment, in which the store may have come back */
    Arrears(Buckets store, long most, Executor later, Clock clock) {
        this.store = store;
        this.most = most;
        this.later = later;
        this.clock = clock;
    }

    /** Takes a month's tokens, which count only within this month, or the charge that gives a permit back. */
    void add(Charge charge) {
        long now = clock.millis();
        // As it is for the store, although the fallback may have given it.
        Charge due = new Charge(charge.owner(), charge.spec(), charge.tokens(), 0, 0, false, charge.permit());
        add(new Item(
                due, charge.permit() == 0 ? charge.spec().months().around(now).end() : now + RELEASE_KEPT.toMillis()));
    }

    /** Runs the action once the fate of a call that failed is known. Shutting down waits for it. */
    @SuppressWarnings("FutureReturnValueIgnored") // Removing cannot fail.
    void whenKnown(StoreException failure, Consumer<StoreException.Fate> action) {
        CompletableFuture<?> done = failure.fate().thenAccept(action).toCompletableFuture();
        if (!done.isDone()) {
            undecided.put(action, done);
            done.thenRun(() -> undecided.remove(action));
        }
    }

    /** A failover can undo the latest releases, so they are kept for {@link #repeat}. */
    void released(Charge charge) {
        releases.set(releaseCount.getAndIncrement() & (RELEASES_KEPT - 1), charge);
    }

    /** Tells a store that may have lost data of these charges, and of the latest releases. Does not block. */
    void repeat(Supplier<Iterator<Charge>> charges) {
        reminders.set(charges);
        sendLater();
    }

    /** Hands over what is owed to the months of these charges. */
    List<Charge> remove(List<Charge> charges) {
        return empty
                ? List.of()
                : charges.stream()
                        .filter(charge -> charge.permit() == 0)
                        .flatMap(charge -> Stream.ofNullable(remove(new Id(charge))))
                        .filter(item -> item.untilMillis > clock.millis() && !item.isRepeatable())
                        .map(Item::charge)
                        .toList();
    }

    void forget(Digest owner, String name) {
        remove(new Id(owner, name, 0));
    }

    synchronized void clear() {
        items.clear();
    }

    /** Sends what it can, and says in the log what is left. */
    void close() {
        closed = true;
        long end = System.nanoTime() + LONGEST_SHUTDOWN.toNanos();
        Threads.completes(
                CompletableFuture.allOf(undecided.values().toArray(CompletableFuture[]::new)), end - System.nanoTime());
        synchronized (this) {
            items.values().removeIf(item -> item.charge.tokens() == 0);
        }
        boolean answering = true;
        while (!empty && answering && System.nanoTime() - end < 0) {
            CompletableFuture<Boolean> round = round();
            answering = Threads.completes(round, end - System.nanoTime()) && round.join();
        }
        warnOfUnsent();
    }

    private synchronized void warnOfUnsent() {
        LongSummaryStatistics unsent = items.values().stream()
                .filter(item -> !item.isRepeatable() && item.charge.tokens() > 0)
                .mapToLong(item -> item.charge.tokens())
                .summaryStatistics();
        if (unsent.getCount() > 0) {
            LOG.warn(
                    "This instance stops with {} tokens of {} monthly counts unsent, because the store is away.",
                    unsent.getSum(),
                    unsent.getCount());
        }
    }

    private synchronized @Nullable Item remove(Id id) {
        return items.remove(id);
    }

    private void add(Item item) {
        synchronized (this) {
            Id id = new Id(item.charge);
            if (items.size() < most || items.containsKey(id)) {
                items.merge(id, item, Item::plus);
                empty = false;
            } else if (!item.isRepeatable()) {
                log.once(
                        "full",
                        "More buckets were used while the store was away than ratelimit.memory.max-buckets allows, so some calls will not be charged to their month.");
            }
        }
        sendLater();
    }

    private void sendLater() {
        if (!closed && !sending.getAndSet(true)) {
            later.execute(this::send);
        }
    }

    @SuppressWarnings("FutureReturnValueIgnored") // A round never fails.
    private void send() {
        remind();
        round().thenAccept(answered -> {
            if (answered && hasWork() && !closed) {
                send();
                return;
            }
            sending.set(false);
            if (hasWork()) {
                sendLater();
            }
        });
    }

    private synchronized boolean hasWork() {
        return !empty || reminding.hasNext() || reminders.get() != null;
    }

    /** A few at a time, so that they never crowd out what is owed. */
    private synchronized void remind() {
        Supplier<Iterator<Charge>> anew = reminders.getAndSet(null);
        if (anew != null) {
            reminding = anew.get();
            for (int i = 0; i < RELEASES_KEPT; i++) {
                Optional.ofNullable(releases.get(i)).ifPresent(this::add);
            }
        }
        while (reminding.hasNext() && items.size() < MOST_PER_ROUND) {
            add(new Item(reminding.next(), Long.MAX_VALUE));
        }
    }

    /** Says whether the store answered every call. */
    private CompletableFuture<Boolean> round() {
        return store.inCalls(oldest(), item -> item.charge.owner()).stream()
                .map(this::call)
                .reduce(
                        CompletableFuture.completedFuture(true),
                        (one, other) -> one.thenCombine(other, Boolean::logicalAnd));
    }

    /** Tokens that may have arrived are never sent again: a caller is charged once at most. */
    private CompletableFuture<Boolean> call(List<Item> some) {
        return store.apply(Operation.ADJUST, some.stream().map(Item::charge).toList(), StoreDeadline.BACKGROUND)
                .handle((readings, failure) -> {
                    if (failure != null) {
                        boolean unapplied = StoreException.of(failure).isUnapplied();
                        some.stream()
                                .filter(item -> unapplied || item.isRepeatable())
                                .forEach(this::add);
                    }
                    return failure == null;
                });
    }

    private synchronized List<Item> oldest() {
        List<Item> oldest = new ArrayList<>();
        long now = clock.millis();
        for (Iterator<Item> each = items.values().iterator();
                each.hasNext() && oldest.size() < MOST_PER_ROUND;
                each.remove()) {
            Optional.of(each.next()).filter(item -> item.untilMillis > now).ifPresent(oldest::add);
        }
        empty = items.isEmpty();
        return oldest;
    }
}
