package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.store.memory.EncodedBuckets;
import dev.ratelimit.internal.support.Poller;
import dev.ratelimit.internal.support.Threads;
import java.time.Clock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Checks all of a call's buckets in one transaction, with the algorithms of the memory store. Concurrent calls share
 * that transaction, with no timer: whatever has queued goes in the next {@link Batch}.
 */
final class PostgresStore implements Buckets {

    // The server's table of locks has room for this many from each connection, unless that setting was lowered.
    private static final int MOST_LOCKS = 64;
    private static final int MOST_KEYS = 512;
    private static final int MOST_WAITING = 10_000;
    // The first connection loads the driver's classes and may create the tables, which is no fault of the server's.
    private static final long FIRST_CONNECTION_MILLIS = 2000;
    // A connection costs the server a process, and a refusal a line in its log.
    private static final Duration BETWEEN_CONNECTIONS = Duration.ofMillis(250);
    private static final long SPARE_RETRY_MILLIS = 1000;
    private static final int CLEARED_AT_ONCE = 64;

    private final BlockingDeque<QueuedCall<?>> waiting = new LinkedBlockingDeque<>();
    private final WaitClock waitClock = new WaitClock();
    private final AtomicBoolean first = new AtomicBoolean(true);
    private final Background background;
    private final StoreKeys names;
    private final @Nullable Clock clock;
    // Two, so that the server works on one batch while the other is computed or travels.
    private final List<Session> sessions;
    private final List<Poller> workers;
    private volatile Runnable onReconnect = () -> {};
    private volatile boolean closed;

    /** @param perishable whether it is dropped if the deadline passes while its batch waits for the locks */
    private record QueuedCall<T>(
            List<String> keys,
            long deadline,
            boolean perishable,
            Function<Batch, T> work,
            CompletableFuture<T> answer) {

        /** Gives what answers the caller, once the batch has been committed. */
        Runnable run(Batch batch) {
            T result = work.apply(batch);
            return () -> answer.complete(result);
        }

        void miss() {
            answer.completeExceptionally(StoreException.timeout().asUnapplied());
        }
    }

    /** With no clock it uses the database's, which is what lets a fleet agree. Tests pass one. */
    PostgresStore(PostgresTarget target, Background background, StoreKeys names, @Nullable Clock clock) {
        this.background = background;
        this.names = names;
        this.clock = clock;
        sessions = List.of(
                new Session(target, BETWEEN_CONNECTIONS, () -> onReconnect.run()),
                new Session(target, BETWEEN_CONNECTIONS, () -> onReconnect.run()));
        workers = sessions.stream()
                .map(session -> new Poller("postgres", woken -> serve(session)))
                .toList();
        workers.forEach(Poller::start);
    }

    @Override
    public CompletableFuture<List<Reading>> apply(Operation operation, List<Charge> charges, StoreDeadline deadline) {
        return submit(
                EncodedBuckets.keysOf(charges, names),
                deadline.sendBy(),
                operation == Operation.TAKE,
                batch -> batch.buckets().run(operation, charges));
    }

    @Override
    public WaitClock waitClock() {
        return waitClock;
    }

    /** A crash loses no month, but can undo the release of a permit. */
    @Override
    public void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {
        onReconnect = () -> action.accept(Collections::emptyIterator);
    }

    /** A few at a time and under their locks, so that no check waits long or writes an old count back. */
    @Override
    public void clear() {
        List<String> some = List.of(names.prefix() + ":{");
        while (!some.isEmpty()) {
            String after = some.get(some.size() - 1);
            some = background.call(transaction -> clearAfter(after, transaction));
        }
    }

    /** The work may use any key of these keys' owners. It runs on a worker's thread, perhaps twice. */
    <T> CompletableFuture<T> submit(List<String> keys, long deadline, boolean perishable, Function<Batch, T> work) {
        QueuedCall<T> call = new QueuedCall<>(keys, deadline, perishable, work, new CompletableFuture<>());
        if (isLate(call)) {
            call.miss();
        } else if (waiting.size() >= MOST_WAITING) {
            call.answer.completeExceptionally(StoreException.queueFull());
        } else {
            waiting.add(call);
            failIfClosed();
        }
        return call.answer;
    }

    boolean isClosed() {
        return closed;
    }

    @Override
    public void close() {
        closed = true;
        workers.forEach(Poller::close);
        sessions.forEach(Session::close);
        failIfClosed();
    }

    private long serve(Session session) throws InterruptedException {
        QueuedCall<?> call = waiting.take();
        if (session.isOpen() || sessions.stream().noneMatch(Session::isOpen)) {
            send(session, gather(call));
            return 0;
        }
        // No call waits for a second connection, or fails because the server has none to give.
        waiting.addFirst(call);
        failIfClosed();
        try {
            return session.run(nothing -> 0);
        } catch (StoreException refused) {
            return SPARE_RETRY_MILLIS;
        }
    }

    private List<QueuedCall<?>> gather(QueuedCall<?> head) {
        List<QueuedCall<?>> calls = new ArrayList<>();
        Set<Integer> locks = new HashSet<>();
        int keys = 0;
        for (QueuedCall<?> call = head;
                call != null;
                call = locks.size() < MOST_LOCKS && keys < MOST_KEYS ? waiting.poll() : null) {
            if (isLate(call)) {
                call.miss();
            } else {
                calls.add(call);
                call.keys.forEach(key -> locks.add(Transaction.lockOf(key)));
                keys += call.keys.size();
            }
        }
        return calls;
    }

    private void send(Session session, List<QueuedCall<?>> calls) {
        if (calls.isEmpty()) {
            return;
        }
        CompletableFuture<Void> done = new CompletableFuture<>();
        Runnable time = () -> waitClock.runUntil(done, Threads.timer());
        if (first.getAndSet(false)) {
            Threads.after(FIRST_CONNECTION_MILLIS).execute(time);
        } else {
            time.run();
        }
        try {
            List<Runnable> answers = session.run(transaction -> run(transaction, calls));
            done.complete(null);
            answers.forEach(Runnable::run);
        } catch (StoreException failure) {
            done.complete(null);
            calls.forEach(call -> call.answer.completeExceptionally(failure));
        }
    }

    private List<Runnable> run(Transaction transaction, List<QueuedCall<?>> calls) {
        Set<String> keys = new HashSet<>();
        calls.forEach(call -> keys.addAll(call.keys));
        Batch batch = new Batch(transaction, keys, names, clock);
        List<Runnable> answers = new ArrayList<>(calls.size());
        for (QueuedCall<?> call : calls) {
            answers.add(call.perishable && isLate(call) ? call::miss : call.run(batch));
        }
        batch.write();
        return answers;
    }

    private boolean isLate(QueuedCall<?> call) {
        return waitClock.now() - call.deadline > 0;
    }

    private void failIfClosed() {
        for (QueuedCall<?> call; closed && (call = waiting.poll()) != null; ) {
            call.answer.completeExceptionally(StoreException.closed());
        }
    }

    private List<String> clearAfter(String key, Transaction transaction) {
        // The bar is the character after the brace.
        List<String> some = transaction.query(
                "SELECT key FROM ratelimit.ratelimit_buckets WHERE key > ? AND key < ? ORDER BY key LIMIT "
                        + CLEARED_AT_ONCE,
                row -> row.getString(1),
                key,
                names.prefix() + ":|");
        transaction.lock(some);
        transaction.makeDurable();
        transaction.later("DELETE FROM ratelimit.ratelimit_buckets WHERE key = ANY (?::text[])", (Object)
                some.toArray(String[]::new));
        return some;
    }
}
