package dev.ratelimit.internal.backend.postgres;

import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.support.Causes;
import java.net.ConnectException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.sql.SQLException;
import javax.net.ssl.SSLHandshakeException;

/** Says why PostgreSQL failed, in words of our own: the driver's messages hold keys, and can hold the password. */
final class PostgresErrors {

    private static final String LOST = "the connection was lost";
    private static final String LOGIN = "the user name or password is wrong or missing, or pg_hba.conf refuses it";
    private static final String NO_DATABASE = "that database does not exist";

    private PostgresErrors() {}

    static StoreException explain(Throwable failure, PostgresTarget target) {
        SQLException sql = Causes.find(failure, SQLException.class).orElse(null);
        if (sql == null) {
            return StoreException.of(failure);
        }
        String state = String.valueOf(sql.getSQLState());
        if (has(sql, SocketTimeoutException.class) || state.equals("57014") || state.equals("55P03")) {
            return StoreException.timeout();
        }
        return new StoreException(StoreException.Kind.ERROR, reason(sql, state, target));
    }

    static boolean isLostConnection(StoreException failure) {
        return failure.reason().equals(LOST);
    }

    /** Whether the server turned a statement down, so that its transaction was surely not committed. */
    static boolean isRefusal(Throwable failure) {
        return Causes.find(failure, SQLException.class)
                .filter(sql -> String.valueOf(sql.getSQLState()).matches("(2[25]|4[02]|5[34]).*"))
                .isPresent();
    }

    private static String reason(SQLException failure, String state, PostgresTarget target) {
        if (has(failure, UnknownHostException.class)) {
            return "the host name is unknown";
        } else if (has(failure, ConnectException.class)) {
            return "nothing accepts connections at that address";
        } else if (has(failure, SSLHandshakeException.class)) {
            return "the TLS handshake failed";
        }
        return switch (state) {
            case "28000", "28P01" -> LOGIN;
            case "3D000" -> NO_DATABASE;
            case "25006" -> "the database is read-only, as a standby is";
            case "53100" -> "the database's disk is full";
            case "53200" -> "the database is out of memory, or max_locks_per_transaction is too low";
            case "53300" -> "the database has no connection left (max_connections, or a CONNECTION LIMIT)";
            case "57P03" -> "the database is starting or stopping";
            case "42501" -> "the user lacks a permission. " + Schema.advice(target);
            case "42P01", "3F000" -> "a table is missing. " + Schema.advice(target);
            case "08003", "08006", "25P03", "57P01", "57P02", "57P05" -> LOST;
            default -> state.startsWith("08") ? whileConnecting(failure) : "PostgreSQL answered SQLSTATE " + state;
        };
    }

    /** The driver and PgBouncer each have one code for many causes. */
    private static String whileConnecting(SQLException failure) {
        String message = String.valueOf(failure.getMessage());
        if (message.contains("authentication")) {
            return LOGIN;
        } else if (message.contains("no such database")) {
            return NO_DATABASE;
        } else if (message.contains("max_client_conn")) {
            return "PgBouncer has no connection left (max_client_conn)";
        } else if (message.contains("startup parameter")) {
            return "PgBouncer refuses a parameter of the driver's; see its ignore_startup_parameters";
        } else if (message.contains("targetServerType")) {
            return "none of the hosts is the primary";
        } else if (message.contains("SSL")) {
            return "the server and the URL disagree about TLS";
        }
        return LOST;
    }

    private static boolean has(Throwable failure, Class<? extends Throwable> cause) {
        return Causes.find(failure, cause).isPresent();
    }
}
