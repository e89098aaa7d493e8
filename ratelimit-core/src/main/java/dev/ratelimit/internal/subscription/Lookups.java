package dev.ratelimit.internal.subscription;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.support.Threads;
import java.util.EnumMap;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides which look-ups run, and runs them: one for an id at a time, on a few threads. Each {@link Lane} has a budget
 * of its own, so that invented ids use up only the lane that they arrive in.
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
    private final Map<Lane, MissBudget> budgets = new EnumMap<>(Lane.class);
    // Part of the digest of the last id that was turned away, in each slot. A flood overwrites it and cannot grow it.
    private final AtomicLongArray turnedAway = new AtomicLongArray(TURNED_AWAY_SLOTS);
    private final LongSupplier nanoTime;

    /** What is known of an id before it is looked up. */
    enum Lane {
        /** It was found before, or the application has named it in a refresh. */
        CUSTOMER,
        /** It was looked up before, and was nobody's. */
        ABSENT,
        /** Nothing, and it came in a request. */
        NEW,
        /** Nothing, and it came from code or an operator. */
        NAMED,
        /** It was turned away and has come back, as customers do and most invented ids do not. */
        RETURNING
    }

    /** A look-up that is queued or under way. */
    record Running(long since, CompletableFuture<Boolean> done) {}

    Lookups(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
        for (Lane lane : Lane.values()) {
            budgets.put(lane, new MissBudget(nanoTime));
        }
    }

    /**
     * Starts a look-up, or joins the one that this id has. Null if it may not run now.
     *
     * @param lookup says whether it found a customer
     */
    @Nullable
    Running start(Digest id, Lane lane, Key address, BooleanSupplier lookup) {
        // The application's lookup may use a limited bean, which must neither wait for it nor start another.
        if (INSIDE.get()) {
            return null;
        }
        Running earlier = running.get(id);
        if (earlier != null) {
            return earlier;
        }
        boolean returning = (lane == Lane.NEW || lane == Lane.NAMED) && turnedAway.get(slot(id)) == id.high();
        MissBudget budget = Objects.requireNonNull(budgets.get(returning ? Lane.RETURNING : lane));
        Key payer = lane == Lane.CUSTOMER ? Key.SHARED : address;
        if (!budget.allows(payer)) {
            turnAway(id);
            return null;
        }
        Running next = new Running(nanoTime.getAsLong(), new CompletableFuture<>());
        earlier = running.putIfAbsent(id, next);
        if (earlier != null) {
            return earlier;
        }
        try {
            (lane == Lane.CUSTOMER ? forCustomers : forOthers).execute(() -> run(id, budget, payer, lookup));
        } catch (RejectedExecutionException full) {
            turnAway(id);
            finish(id);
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

    private void run(Digest id, MissBudget budget, Key payer, BooleanSupplier lookup) {
        INSIDE.set(true);
        long start = nanoTime.getAsLong();
        try {
            // Asked again, because those ahead in the queue may have spent it.
            if (!budget.allows(payer)) {
                turnAway(id);
            } else if (!lookup.getAsBoolean()) {
                budget.spend(payer, nanoTime.getAsLong() - start);
            }
        } finally {
            finish(id);
        }
    }

    private void finish(Digest id) {
        Objects.requireNonNull(running.remove(id)).done().complete(true);
    }

    private void turnAway(Digest id) {
        turnedAway.set(slot(id), id.high());
    }

    private static int slot(Digest id) {
        return id.stripe(TURNED_AWAY_SLOTS);
    }
}
