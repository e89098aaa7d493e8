package dev.ratelimit.internal.subscription;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.support.Threads;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which look-ups run, and runs them: one for an id at a time, on a few threads. Each {@link Lane} has threads
 * of its own, so that invented ids hold no customer up.
 */
final class Lookups implements AutoCloseable {

    private static final int THREADS = 4;
    private static final int MOST_QUEUED_CUSTOMERS = 1000;
    // A request waits for each of these, so they are well below the 200 threads that a server has by default.
    private static final int MOST_QUEUED_OTHERS = 100;
    private static final int TURNED_AWAY_SLOTS = 1 << 16;
    private static final ThreadLocal<Boolean> INSIDE = ThreadLocal.withInitial(() -> false);

    private final ExecutorService forCustomers = Threads.boundedPool("customers", THREADS, MOST_QUEUED_CUSTOMERS);
    private final ExecutorService forOthers = Threads.boundedPool("lookup", THREADS, MOST_QUEUED_OTHERS);
    private final Map<Digest, Running> running = new ConcurrentHashMap<>();
    private final MissBudget ofLikely;
    private final MissBudget ofOthers;
    // Part of the digest of the last id that was turned away, in each slot. A flood overwrites it and cannot grow it.
    private final AtomicLongArray turnedAway = new AtomicLongArray(TURNED_AWAY_SLOTS);
    private final LongSupplier nanoTime;
    private final LookupHealth health;
    private final boolean onCallingThread;

    /** What is known of an id before it is looked up. */
    enum Lane {
        /** It was found before, or the application has named it in a refresh. */
        CUSTOMER,
        STRANGER
    }

    /** A look-up that is queued or under way. */
    final class Running {
        final CompletableFuture<Boolean> done = new CompletableFuture<>();
        private final Runnable work;
        private final AtomicBoolean begun = new AtomicBoolean();
        private final AtomicBoolean hurried;
        private volatile long since = nanoTime.getAsLong();

        private Running(Runnable work, Lane lane) {
            this.work = work;
            hurried = new AtomicBoolean(lane == Lane.STRANGER);
        }

        /** When calls began to wait for it. */
        long since() {
            return since;
        }

        /** Whether it stands in a queue too long to wait for. */
        boolean isFarOff() {
            return !begun.get() && !hurried.get() && running.size() > 2 * THREADS;
        }

        /** For a call that needs the answer: the strangers' queue is short, since a call waits for each of those. */
        void hurry() {
            if (!begun.get() && !hurried.getAndSet(true)) {
                since = nanoTime.getAsLong();
                try {
                    forOthers.execute(this::runOnce);
                } catch (RejectedExecutionException full) {
                    // It keeps its place in the other queue.
                }
            }
        }

        private void runOnce() {
            if (!begun.getAndSet(true)) {
                work.run();
            }
        }
    }

    Lookups(LongSupplier nanoTime, LookupHealth health, boolean onCallingThread) {
        this.onCallingThread = onCallingThread;
        this.health = health;
        this.nanoTime = nanoTime;
        ofLikely = new MissBudget(nanoTime);
        ofOthers = new MissBudget(nanoTime);
    }

    /** In a test, a call on an event loop cannot run its own look-up. It waits it out, so that a slow machine changes no plan. */
    long patience(long nanos) {
        return onCallingThread && nanos > 0 && Threads.isEventLoop() ? TimeUnit.MINUTES.toNanos(1) : nanos;
    }

    /** Whether this thread is running the application's lookup. */
    static boolean isInside() {
        return INSIDE.get();
    }

    /**
     * Starts a look-up, or joins the one that this id has. Null if it may not run now.
     *
     * @param lookup says whether it found a customer
     */
    @Nullable
    Running start(Digest id, Lane lane, Key address, BooleanSupplier lookup) {
        Running earlier = running.get(id);
        if (earlier != null) {
            return earlier;
        }
        // Customers come back after they were turned away, and most invented ids do not. Code names no invented ids.
        boolean likely = lane == Lane.CUSTOMER || address.isShared() || turnedAway.get(slot(id)) == id.high();
        MissBudget budget = likely ? ofLikely : ofOthers;
        Key payer = lane == Lane.CUSTOMER ? Key.SHARED : address;

        if (!mayRun(lane, budget, payer)) {
            turnAway(id);
            return null;
        }
        Running next = new Running(() -> run(id, budget, payer, lookup, lane), lane);
        earlier = running.putIfAbsent(id, next);
        if (earlier != null) {
            return earlier;
        }
        Executor pool = lane == Lane.CUSTOMER ? forCustomers : forOthers;
        Executor executor = onCallingThread && !Threads.isEventLoop() ? Runnable::run : pool;
        try {
            executor.execute(next::runOnce);
        } catch (RejectedExecutionException full) {
            turnAway(id);
            if (!next.begun.getAndSet(true)) {
                finish(id);
            }
        }
        return next;
    }

    @Override
    public void close() {
        forCustomers.shutdownNow();
        forOthers.shutdownNow();
    }

    @Nullable
    Running running(Digest id) {
        return running.get(id);
    }

    Set<Digest> runningIds() {
        return running.keySet();
    }

    private void run(Digest id, MissBudget budget, Key payer, BooleanSupplier lookup, Lane lane) {
        INSIDE.set(true);
        long start = nanoTime.getAsLong();
        try {
            // Asked again, because those ahead in the queue may have spent it.
            if (!mayRun(lane, budget, payer)) {
                turnAway(id);
            } else if (!lookup.getAsBoolean()) {
                budget.spend(payer, nanoTime.getAsLong() - start);
            }
        } finally {
            INSIDE.remove();
            finish(id);
        }
    }

    /** A customer is turned away only to spare a database that is failing. */
    private boolean mayRun(Lane lane, MissBudget budget, Key payer) {
        return onCallingThread || (lane == Lane.CUSTOMER && health.problem() == null) || budget.allows(payer);
    }

    private void finish(Digest id) {
        Objects.requireNonNull(running.remove(id)).done.complete(true);
    }

    private void turnAway(Digest id) {
        turnedAway.set(slot(id), id.high());
    }

    private static int slot(Digest id) {
        return id.stripe(TURNED_AWAY_SLOTS);
    }

    /**
     * Limits the look-ups that find nobody or fail, in all and from each address. Those that find a customer are free, so a
     * fresh instance learns its customers as fast as the database answers.
     */
    private static final class MissBudget {

        private static final int PER_SECOND = 25;
        private static final int PER_SECOND_FROM_ONE_ADDRESS = 5;
        private static final long SECOND_NANOS = TimeUnit.SECONDS.toNanos(1);
        private static final long BURST_NANOS = 4 * SECOND_NANOS;
        private static final int MOST_ADDRESSES = 10_000;

        private final LongSupplier nanoTime;
        // Each is the time by which the misses so far will have been paid for.
        private final AtomicLong all;
        private final Cache<Digest, AtomicLong> byAddress = Caffeine.newBuilder()
                .maximumSize(MOST_ADDRESSES)
                .executor(Runnable::run)
                .build();

        MissBudget(LongSupplier nanoTime) {
            this.nanoTime = nanoTime;
            all = new AtomicLong(nanoTime.getAsLong());
        }

        boolean allows(Key address) {
            long horizon = nanoTime.getAsLong() + BURST_NANOS;
            AtomicLong own = byAddress.getIfPresent(address.digest());
            return all.get() - horizon < 0 && (own == null || own.get() - horizon < 0);
        }

        /** An address pays for a slow look-up by its duration, so that it can keep no more than one thread busy. */
        void spend(Key address, long tookNanos) {
            long now = nanoTime.getAsLong();
            spend(all, SECOND_NANOS / PER_SECOND, now);
            if (!address.isShared()) {
                spend(
                        byAddress.get(address.digest(), first -> new AtomicLong(now)),
                        Math.max(tookNanos, SECOND_NANOS / PER_SECOND_FROM_ONE_ADDRESS),
                        now);
            }
        }

        private static void spend(AtomicLong paidAt, long cost, long now) {
            paidAt.updateAndGet(at -> now + Math.max(0, at - now) + cost);
        }
    }
}
