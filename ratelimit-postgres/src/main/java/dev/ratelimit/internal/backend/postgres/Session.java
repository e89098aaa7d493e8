package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreException;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One connection of the limiter's own, made when it is needed and dropped at any failure. One thread uses it. */
final class Session implements AutoCloseable {

    // A connection costs the server a process, and a refusal a line in its log.
    private static final long BETWEEN_CONNECTIONS_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

    private final PostgresTarget target;
    private final Runnable onReconnect;
    private volatile @Nullable Connection connection;
    private volatile boolean closed;
    private @Nullable StoreException lastFailure;
    private boolean wasOpen;
    private long triedAt;

    Session(PostgresTarget target, Runnable onReconnect) {
        this.target = target;
        this.onReconnect = onReconnect;
    }

    boolean isOpen() {
        return connection != null;
    }

    /** Runs the work and commits it, or throws {@link StoreException}. The work may run twice, but commits once. */
    <T> T run(Function<Transaction, T> work) {
        Connection old = connection;
        if (old == null && lastFailure != null && System.nanoTime() - triedAt < BETWEEN_CONNECTIONS_NANOS) {
            throw lastFailure.asUnapplied();
        }
        Transaction transaction = null;
        try {
            transaction = new Transaction(old == null ? connect() : old, target);
            T result = work.apply(transaction);
            transaction.commit();
            lastFailure = null;
            return result;
        } catch (SQLException | RuntimeException | LinkageError e) {
            // Also if it still works: the address may lead to another server by now, as after a failover.
            drop();
            StoreException failure = closed ? StoreException.closed() : PostgresErrors.explain(e, target);
            if (transaction != null && transaction.mayHaveCommitted() && !PostgresErrors.isRefusal(e)) {
                throw remember(new StoreException(failure.kind(), failure.reason()));
            } else if (old != null && PostgresErrors.isLostConnection(failure)) {
                // It may have died long ago, while it was idle.
                return run(work);
            }
            throw remember(failure.asUnapplied());
        }
    }

    /** Any thread may close it, and work that is under way fails. */
    @Override
    public void close() {
        closed = true;
        drop();
    }

    private StoreException remember(StoreException failure) {
        lastFailure = failure;
        return failure;
    }

    private Connection connect() throws SQLException {
        triedAt = System.nanoTime();
        Connection made = closed ? null : target.connect();
        connection = made;
        if (made == null || closed) {
            throw StoreException.closed();
        }
        Transaction check = new Transaction(made, target);
        Schema.prepare(check, target);
        check.commit();
        if (wasOpen) {
            onReconnect.run();
        }
        wasOpen = true;
        return made;
    }

    private void drop() {
        Connection old = connection;
        connection = null;
        try {
            if (old != null) {
                // Closing would wait for a statement that is under way.
                old.abort(Runnable::run);
            }
        } catch (SQLException alreadyGone) {
            // The server rolls back whatever was left.
        }
    }
}
