package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One connection of the limiter's own, made when it is needed and dropped at any failure. One thread uses it. */
final class Session implements AutoCloseable {

    private final PostgresTarget target;
    private final Duration betweenConnections;
    private final Runnable onReconnect;
    private volatile @Nullable Connection connection;
    private volatile boolean closed;
    private @Nullable StoreException lastFailure;
    private boolean wasOpen;
    private long triedAt;

    /** For {@code betweenConnections} after a connection that came to nothing, work fails at once and for the same reason. */
    Session(PostgresTarget target, Duration betweenConnections, Runnable onReconnect) {
        this.betweenConnections = betweenConnections;
        this.target = target;
        this.onReconnect = onReconnect;
    }

    boolean isOpen() {
        return connection != null;
    }

    /** Runs the work and commits it, or throws {@link StoreException}. The work may run twice, but commits once. */
    <T> T run(Function<Transaction, T> work) {
        if (!isOpen() && lastFailure != null && System.nanoTime() - triedAt < betweenConnections.toNanos()) {
            throw lastFailure.asUnapplied();
        }
        for (boolean first = true; ; first = false) {
            Transaction transaction = null;
            try {
                Connection open = connection;
                transaction = new Transaction(open == null ? connect() : open, target);
                T result = work.apply(transaction);
                transaction.commit();
                lastFailure = null;
                return result;
            } catch (SQLException | RuntimeException | LinkageError | OutOfMemoryError e) {
                // Also if it still works: the address may lead to another server by now, as after a failover.
                drop();
                StoreException failure = closed ? StoreException.closed() : PostgresErrors.explain(e, target);
                lastFailure = failure;
                if (transaction != null && transaction.mayHaveCommitted() && !PostgresErrors.isRefusal(e)) {
                    throw new StoreException(failure.kind(), failure.reason());
                } else if (!first || !PostgresErrors.isLostConnection(failure)) {
                    throw failure.asUnapplied();
                }
                // The connection may have died while it was idle, or while this JVM was paused.
            }
        }
    }

    /** Any thread may close it, and work that is under way fails. */
    @Override
    public void close() {
        closed = true;
        drop();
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
