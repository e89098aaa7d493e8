package dev.ratelimit.internal.backend.postgres;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Statements on one connection, in few round trips: those whose results nobody needs go with the next query, or with the
 * commit. Until {@link #lock} is called each round trip stands alone. It leaves nothing behind in the session, which
 * PgBouncer may give to the application next. A failure has the {@link SQLException} as its cause.
 */
final class Transaction {

    /** The database's time in epoch milliseconds, on which all instances agree. */
    static final String NOW = "(floor(date_part('epoch', clock_timestamp()) * 1000)::bigint)";

    // "rlim". It is the first half of every lock's number, which keeps them apart from the application's.
    private static final int LOCK_SPACE = 0x726c696d;
    private static final long LEAST_IDLE_MILLIS = 500;

    private final Connection connection;
    private final PostgresTarget target;
    private final long idleMillis;
    private final List<String> statements = new ArrayList<>();
    private final List<Object> arguments = new ArrayList<>();
    private int clockStatement = -1;
    private long now;
    private long sentAt;
    private boolean begun;
    private boolean durable;
    private boolean committing;

    /** Reads the current row. */
    interface Reader<T> {
        T read(ResultSet row) throws SQLException;
    }

    Transaction(Connection connection, PostgresTarget target) {
        this.connection = connection;
        this.target = target;
        idleMillis = Math.max(LEAST_IDLE_MILLIS, target.timeout().toMillis());
    }

    /** All the keys of one owner have one lock. Every release must choose the same. */
    static int lockOf(String key) {
        int owner = key.indexOf('}');
        return (owner < 0 ? key : key.substring(0, owner)).hashCode();
    }

    /**
     * Begins, and takes the locks of these keys. Whoever writes a key holds its lock, and takes all their locks at once
     * and in order, so there is no deadlock. Unlike a row's lock, it needs no row and writes nothing.
     */
    void lock(Collection<String> keys) {
        begun = true;
        later("BEGIN ISOLATION LEVEL READ COMMITTED");
        later("SET LOCAL statement_timeout = " + target.patience().toMillis());
        // An instance that is paused or cut off must not keep the others from its keys.
        later("SET LOCAL idle_in_transaction_session_timeout = " + idleMillis);
        // The planner would rather read a small table whole than look up a batch's keys.
        later("SET LOCAL enable_seqscan = " + (keys.size() < 2));
        clockStatement = statements.size();
        later(
                "SELECT " + NOW + ", count(pg_advisory_xact_lock(" + LOCK_SPACE + ", n)) FROM unnest(?::int[]) n",
                (Object) keys.stream()
                        .mapToInt(Transaction::lockOf)
                        .sorted()
                        .distinct()
                        .toArray());
    }

    /** When the locks were granted, or without any, when this was first asked. */
    long now() {
        if (clockStatement >= 0) {
            send(null);
        } else if (now == 0) {
            now = one("SELECT " + NOW, row -> row.getLong(1));
        }
        return now;
    }

    /** Has the commit wait for the disk. Otherwise a crash of the server may undo it. */
    void makeDurable() {
        durable = true;
    }

    void later(String statement, Object... values) {
        statements.add(statement);
        Collections.addAll(arguments, values);
    }

    <T> List<T> query(String statement, Reader<T> reader, Object... values) {
        later(statement, values);
        return send(reader);
    }

    <T> T one(String statement, Reader<T> reader, Object... values) {
        return query(statement, reader, values).get(0);
    }

    void commit() {
        if (!begun) {
            return;
        }
        if (!statements.isEmpty()) {
            later(
                    durable
                            // A stricter setting stays.
                            ? "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'"
                            : "SET LOCAL synchronous_commit = off");
        }
        later("COMMIT");
        // After a pause the server may have given up on us. To find out now leaves no doubt that nothing was written.
        if (sentAt != 0 && System.nanoTime() - sentAt > TimeUnit.MILLISECONDS.toNanos(idleMillis / 2)) {
            String commit = statements.remove(statements.size() - 1);
            send(null);
            later(commit);
        }
        committing = true;
        send(null);
    }

    boolean mayHaveCommitted() {
        return committing;
    }

    /** Gives the rows of the last statement. */
    private <T> List<T> send(@Nullable Reader<T> reader) {
        List<T> rows = new ArrayList<>();
        sentAt = System.nanoTime();
        try (PreparedStatement all = connection.prepareStatement(target.inSchema(String.join(";", statements)))) {
            for (int i = 0; i < arguments.size(); i++) {
                all.setObject(i + 1, arguments.get(i));
            }
            if (committing && durable) {
                // The server waits for a missing standby beyond its own timeout, and even after the connection has
                // gone.
                all.setQueryTimeout((int) target.patience().toSeconds());
            }
            all.execute();
            for (int i = 0; i < statements.size(); i++) {
                ResultSet result = all.getResultSet();
                if (i == clockStatement && result.next()) {
                    now = result.getLong(1);
                }
                while (reader != null && i == statements.size() - 1 && result.next()) {
                    rows.add(reader.read(result));
                }
                all.getMoreResults();
            }
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
        statements.clear();
        arguments.clear();
        clockStatement = -1;
        return rows;
    }
}
