package dev.ratelimit.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A real {@code redis-server} on a loopback port, with no persistence. It dies with the JVM at the latest. */
public final class RedisProcess implements StoreProcess {

    private static final Path REDIS_SERVER = Path.of("redis-server");
    private static final Pattern READY = Pattern.compile("[Rr]eady to accept connections|Sentinel ID is");
    private static final Set<RedisProcess> OPEN = ConcurrentHashMap.newKeySet();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> OPEN.forEach(RedisProcess::close)));
    }

    private final Path executable;
    private final List<String> extraArgs;
    private final int port = Loopback.reservePort();
    private final Path directory;
    private @Nullable Process process;

    private RedisProcess(Path executable, String... extraArgs) {
        this.executable = executable;
        this.extraArgs = List.of(extraArgs);
        try {
            directory = Files.createTempDirectory("redis-" + port + "-");
            // Sentinel rewrites the configuration file of every server, so each needs one.
            Files.createFile(directory.resolve("redis.conf"));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Starts the {@code redis-server} on the PATH, with arguments such as {@code "--requirepass", "secret"}. */
    public static RedisProcess start(String... extraArgs) {
        return start(REDIS_SERVER, extraArgs);
    }

    /** Starts a compatible server, such as Valkey. */
    public static RedisProcess start(Path executable, String... extraArgs) {
        RedisProcess redis = create(executable, extraArgs);
        redis.restart();
        return redis;
    }

    /** Picks a port, which refuses connections until {@link #restart()}. */
    public static RedisProcess stopped(String... extraArgs) {
        return create(REDIS_SERVER, extraArgs);
    }

    private static RedisProcess create(Path executable, String... extraArgs) {
        RedisProcess redis = new RedisProcess(executable, extraArgs);
        OPEN.add(redis);
        return redis;
    }

    @Override
    public int port() {
        return port;
    }

    @Override
    public String[] settings() {
        return new String[] {"ratelimit.redis.url=" + url()};
    }

    /** As {@code host:port}. */
    public String address() {
        return Loopback.HOST + ":" + port;
    }

    /** As {@code redis://host:port}, without any password. */
    public String url() {
        return "redis://" + address();
    }

    @Override
    public synchronized void kill() {
        if (process != null) {
            process.destroyForcibly().onExit().join();
            process = null;
        }
    }

    /** Starts an empty server on the same port, killing any running one, and returns once it listens. */
    @Override
    public synchronized void restart() {
        kill();
        Process started = launch();
        process = started;
        // The log, unlike the port, cannot be answered by another program.
        Wait.until(
                executable + " is ready",
                () -> !started.isAlive() || READY.matcher(log()).find());
        if (!started.isAlive()) {
            throw new IllegalStateException(executable + " exited at start:\n" + log());
        }
    }

    @Override
    public void freeze() {
        signal("STOP");
    }

    @Override
    public void thaw() {
        signal("CONT");
    }

    /**
     * Runs one command on a new connection.
     *
     * @return a {@code String}, a {@code Long}, a {@code List} of replies, or null for a nil reply
     * @throws IllegalStateException with Redis's message, on an error reply
     */
    public @Nullable Object command(String... args) {
        return call(bulk -> new String(bulk, UTF_8), args);
    }

    /** The exact bytes stored under a key, or null if there is no such key. */
    public byte @Nullable [] bytes(String key) {
        return (byte[]) call(bulk -> bulk, "GET", key);
    }

    /** How often the server has run a command such as {@code "evalsha"}, calls from within scripts included. */
    public long calls(String command) {
        String prefix = "cmdstat_" + command.toLowerCase(Locale.ROOT) + ":calls=";
        Matcher calls = Pattern.compile(Pattern.quote(prefix) + "(\\d+)").matcher(text("INFO", "commandstats"));
        return calls.find() ? Long.parseLong(calls.group(1)) : 0;
    }

    /** One field of {@code INFO}, such as {@code "used_memory"}; empty if the server reports no such field. */
    public String info(String field) {
        return text("INFO")
                .lines()
                .filter(line -> line.startsWith(field + ":"))
                .map(line -> line.substring(field.length() + 1))
                .findFirst()
                .orElse("");
    }

    @Override
    public synchronized void close() {
        if (!OPEN.remove(this)) {
            return;
        }
        kill();
        Programs.delete(directory);
    }

    String text(String... args) {
        return String.valueOf(command(args));
    }

    List<?> list(String... args) {
        return (List<?>) Objects.requireNonNull(command(args));
    }

    private @Nullable Object call(Function<byte[], Object> decodeBulk, String... args) {
        try (RespConnection connection = new RespConnection(port)) {
            int password = extraArgs.indexOf("--requirepass");
            if (password >= 0) {
                connection.call(decodeBulk, "AUTH", extraArgs.get(password + 1));
            }
            return connection.call(decodeBulk, args);
        } catch (IOException e) {
            throw new UncheckedIOException("No answer from " + address(), e);
        }
    }

    private Process launch() {
        List<String> command = new ArrayList<>();
        command.addAll(
                List.of(executable.toString(), directory.resolve("redis.conf").toString()));
        command.addAll(List.of("--bind", Loopback.HOST, "--port", String.valueOf(port)));
        command.addAll(List.of("--dir", directory.toString(), "--save", "", "--appendonly", "no"));
        command.addAll(extraArgs);
        try {
            // Replication leaves a snapshot behind, which the next start would load.
            Files.deleteIfExists(directory.resolve("dump.rdb"));
            return new ProcessBuilder(command)
                    .redirectErrorStream(true)
                    .redirectOutput(directory.resolve("redis.log").toFile())
                    .start();
        } catch (IOException e) {
            throw new IllegalStateException(
                    "Could not run " + executable + ". Install it, or run scripts/test, which installs Redis.", e);
        }
    }

    private String log() {
        try {
            return Files.readString(directory.resolve("redis.log"), ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private synchronized void signal(String name) {
        if (process == null || !process.isAlive()) {
            throw new IllegalStateException("The server on " + address() + " is not running");
        }
        try {
            // The shell's built-in, because slim images have no kill program.
            Process kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + process.pid()).start();
            if (kill.onExit().join().exitValue() != 0) {
                throw new IllegalStateException("Could not send SIG" + name + " to the server on " + address());
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
