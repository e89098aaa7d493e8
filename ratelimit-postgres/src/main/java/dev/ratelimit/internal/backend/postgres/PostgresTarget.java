package dev.ratelimit.internal.backend.postgres;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Objects;
import java.util.Properties;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Which database to use, and how.
 *
 * @param login the driver's properties. They are asked for at each connection, since a password may be rotated
 * @param timeout how long a request waits for the store
 */
public record PostgresTarget(
        String url, Supplier<Properties> login, String schema, boolean createsSchema, Duration timeout) {

    private static final Pattern URL =
            Pattern.compile("jdbc:(?:[\\w-]+:)*postgresql:(?://(?<hosts>[^/?@]*)/|(?!/))(?<database>[^/?]*)(?:\\?.*)?");
    private static final long LEAST_PATIENCE_MILLIS = 2000;

    /** The driver would log any other, password and all. */
    public static boolean isUrl(String text) {
        return URL.matcher(text).matches();
    }

    /** How long work that no request waits for may take. */
    Duration patience() {
        return Duration.ofMillis(Math.max(LEAST_PATIENCE_MILLIS, timeout.toMillis()));
    }

    /** Statements name the default schema. */
    String inSchema(String sql) {
        return schema.equals("ratelimit") ? sql : sql.replace("ratelimit.", '"' + schema + "\".");
    }

    Connection connect() throws SQLException {
        // Longer than the server's own limit on a statement, so that only a server that is silent meets it.
        Duration silence = patience().plusSeconds(1);
        Properties properties = login.get();
        properties.setProperty("ApplicationName", "ratelimit");
        properties.setProperty("connectTimeout", Long.toString(silence.toSeconds()));
        properties.setProperty("socketTimeout", Long.toString(silence.toSeconds()));
        properties.setProperty("cancelSignalTimeout", "1");
        // Behind PgBouncer, the next transaction may get a session that has never seen a named statement.
        properties.setProperty("prepareThreshold", "0");
        if (place().contains(",")) {
            properties.putIfAbsent("targetServerType", "primary");
        }
        Connection connection = DriverManager.getConnection(url, properties);
        // The URL may have a timeout of its own, which goes before the properties.
        connection.setNetworkTimeout(Runnable::run, (int) silence.toMillis());
        return connection;
    }

    /** Safe to log. */
    @Override
    public String toString() {
        return "PostgreSQL at " + place() + ", schema " + schema;
    }

    private String place() {
        Matcher parts = URL.matcher(url);
        // Other drivers take their parameters after a semicolon, and a URL may have been written as for those.
        return parts.matches()
                ? (Objects.requireNonNullElse(parts.group("hosts"), "localhost") + "/" + parts.group("database"))
                        .split("[;&=@]", 2)[0]
                : "an invalid URL";
    }
}
