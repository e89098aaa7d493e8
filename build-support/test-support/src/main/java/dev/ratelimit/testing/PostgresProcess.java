package dev.ratelimit.testing;

import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A real PostgreSQL on a loopback port, with a database that {@link #USER} owns. It dies with the JVM at the latest.
 * {@code POSTGRES_BIN} names the directory of its programs; otherwise they are Debian's newest, or on the PATH.
 */
public final class PostgresProcess implements StoreProcess {

    public static final String USER = "shop";
    public static final String PASSWORD = "secret-password";

    private static final Set<PostgresProcess> OPEN = ConcurrentHashMap.newKeySet();
    // Copying a cluster takes a tenth of the time that making one does.
    private static final Path TEMPLATE = Programs.directory("postgres-template");

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> {
            OPEN.forEach(PostgresProcess::close);
            Programs.delete(TEMPLATE);
        }));
        Programs.run(
                TEMPLATE, program("initdb"), "-D", "data", "-U", "admin", "-E", "UTF8", "--no-locale", "--no-sync");
        Programs.write(
                TEMPLATE.resolve("data/pg_hba.conf"),
                "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n");
    }

    private final int port = Loopback.reservePort();
    private final Path directory = Programs.directory("postgres-" + port);
    private final List<String> settings;
    private final List<Process> poolers = new ArrayList<>();
    private @Nullable Process process;

    private PostgresProcess(String... settings) {
        this.settings = List.of(settings);
    }

    /** For tests, which crash the server but not the machine, and so need not wait for the disk. */
    public static PostgresProcess start() {
        return start("fsync=off");
    }

    /** With PostgreSQL's defaults, but for settings such as {@code "max_connections=10"}. */
    public static PostgresProcess start(String... settings) {
        PostgresProcess postgres = new PostgresProcess(settings);
        OPEN.add(postgres);
        Programs.run(postgres.directory, "cp", "-Rp", TEMPLATE.resolve("data").toString(), "data");
        postgres.restart();
        postgres.sql("CREATE USER " + USER + " PASSWORD '" + PASSWORD + "'; ALTER DATABASE postgres OWNER TO " + USER);
        return postgres;
    }

    @Override
    public int port() {
        return port;
    }

    /** The JDBC URL, without a user. */
    public String url() {
        return url(port);
    }

    /** The JDBC URL for something that stands in front of the server. */
    public static String url(int port) {
        return "jdbc:postgresql://" + Loopback.HOST + ":" + port + "/postgres";
    }

    @Override
    public String[] settings() {
        return settings(port);
    }

    public static String[] settings(int port) {
        return new String[] {
            "ratelimit.store=postgres",
            "ratelimit.postgres.url=" + url(port),
            "ratelimit.postgres.username=" + USER,
            "ratelimit.postgres.password=" + PASSWORD
        };
    }

    /** A superuser's connection. */
    public Connection connect() throws SQLException {
        return DriverManager.getConnection(url(), "admin", "");
    }

    /** Runs statements as a superuser, and gives the first column of the first one's rows. */
    public List<String> sql(String statements) {
        try (Connection connection = connect();
                Statement statement = connection.createStatement()) {
            List<String> values = new ArrayList<>();
            if (statement.execute(statements)) {
                ResultSet rows = statement.getResultSet();
                while (rows.next()) {
                    values.add(rows.getString(1));
                }
            }
            return values;
        } catch (SQLException e) {
            throw new IllegalStateException(e);
        }
    }

    public long number(String query) {
        return Long.parseLong(sql(query).get(0));
    }

    /** What the server has logged since it last started. */
    public String log() {
        return Programs.read(directory.resolve("server.log"));
    }

    /** Starts PgBouncer in transaction mode with so many connections to this server, and gives its port. */
    public synchronized int startPgBouncer(int connections) {
        int front = Loopback.reservePort();
        Path home = directory.resolve("pgbouncer-" + front);
        Programs.run(directory, "mkdir", home.toString());
        Programs.write(home.resolve("users"), '"' + USER + "\" \"" + PASSWORD + "\"\n");
        Programs.write(home.resolve("pgbouncer.ini"), """
                [databases]
                postgres = host=%1$s port=%2$d
                [pgbouncer]
                listen_addr = %1$s
                listen_port = %3$d
                unix_socket_dir =
                auth_type = scram-sha-256
                auth_file = users
                pool_mode = transaction
                default_pool_size = %4$d
                server_round_robin = 1
                ignore_startup_parameters = extra_float_digits
                """.formatted(Loopback.HOST, port, front, connections));
        poolers.add(Programs.serve(home, "process up", "pgbouncer", "pgbouncer.ini"));
        return front;
    }

    /** As {@code pg_ctl stop -m immediate}: nothing more is written, and the next start recovers from the log. */
    @Override
    public void kill() {
        stop("immediate");
    }

    /** In one of the modes of {@code pg_ctl stop}. Does nothing if it is not running. */
    public synchronized void stop(String mode) {
        if (process != null) {
            thaw();
            Programs.run(directory, program("pg_ctl"), "stop", "-D", "data", "-m", mode, "--no-wait");
            process.onExit().join();
            process = null;
        }
    }

    /** With its data. */
    @Override
    public void restart() {
        launch("ready to accept connections");
    }

    /** Comes back as a read-only standby, until {@code SELECT pg_promote()}. */
    public synchronized void restartAsStandby() {
        stop("fast");
        Programs.run(directory, "touch", "data/standby.signal");
        launch("ready to accept read");
    }

    @Override
    public void freeze() {
        signal("STOP");
    }

    @Override
    public void thaw() {
        signal("CONT");
    }

    @Override
    public synchronized void close() {
        if (OPEN.remove(this)) {
            poolers.forEach(pooler -> pooler.destroyForcibly().onExit().join());
            kill();
            Programs.delete(directory);
        }
    }

    private synchronized void launch(String ready) {
        kill();
        List<String> command = new ArrayList<>(List.of(program("postgres"), "-D", "data", "-k", ""));
        command.addAll(List.of("-h", Loopback.HOST, "-p", String.valueOf(port)));
        settings.forEach(setting -> command.addAll(List.of("-c", setting)));
        process = Programs.serve(directory, ready, command.toArray(String[]::new));
    }

    /** The first process goes first, so that it starts no others. One of those may have ended meanwhile. */
    private synchronized void signal(String name) {
        Process server = Objects.requireNonNull(process, "The server is not running");
        Programs.run(directory, "sh", "-c", "kill -" + name + " " + server.pid());
        String others = server.children().map(child -> " " + child.pid()).collect(Collectors.joining());
        Programs.run(directory, "sh", "-c", "kill -" + name + others + " || true");
    }

    private static String program(String name) {
        String chosen = Objects.requireNonNullElse(System.getenv("POSTGRES_BIN"), "");
        return Stream.concat(
                        Stream.of(chosen).filter(bin -> !bin.isEmpty()),
                        IntStream.iterate(30, version -> version >= 14, version -> version - 1)
                                .mapToObj(version -> "/usr/lib/postgresql/" + version + "/bin")
                                .filter(bin -> Files.exists(Path.of(bin, "initdb"))))
                .map(bin -> bin + "/" + name)
                .findFirst()
                .orElse(name);
    }
}
