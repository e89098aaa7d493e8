package dev.ratelimit.testing;

import java.io.IOException;
import java.io.PrintStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** A server in a JVM of its own, on this one's class path, which can be paused as a collector or a CPU quota would. */
public final class ServerJvm implements AutoCloseable {

    private static final String LISTENING = "Listening on port ";

    private final Process process;
    // One shell sends all the signals, because starting a program for each would take longer than a short pause.
    private final Process shell;
    private final PrintStream commands;
    private final Queue<String> lines = new ConcurrentLinkedQueue<>();
    private final CompletableFuture<Integer> port = new CompletableFuture<>();

    /** The arguments are those of {@code java}, and name a main method that ends in {@link #serve}. */
    public ServerJvm(String... arguments) {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        List<String> command = new ArrayList<>(List.of(java, "-cp", System.getProperty("java.class.path")));
        command.addAll(List.of(arguments));
        try {
            shell = new ProcessBuilder("sh").start();
            process = new ProcessBuilder(command).redirectErrorStream(true).start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        commands = new PrintStream(shell.getOutputStream(), true, StandardCharsets.US_ASCII);
        Thread reader = new Thread(this::read, "server-output");
        reader.setDaemon(true);
        reader.start();
    }

    /** In the server: tells the parent the port, and ends this JVM when the parent's does. */
    public static void serve(int port) throws IOException {
        System.out.println(LISTENING + port);
        System.in.readAllBytes();
        System.exit(0);
    }

    /** Waits until it listens. */
    public String url() {
        return "http://127.0.0.1:" + port.orTimeout(2, TimeUnit.MINUTES).join();
    }

    public String output() {
        return String.join("\n", lines);
    }

    /** Stops the process, and lets it go on after this long. */
    public void pause(Duration time) {
        commands.println("kill -STOP " + process.pid());
        LockSupport.parkNanos(time.toNanos());
        commands.println("kill -CONT " + process.pid());
    }

    @Override
    public void close() {
        shell.destroyForcibly().onExit().join();
        process.destroyForcibly().onExit().join();
    }

    private void read() {
        try {
            process.inputReader().lines().forEach(line -> {
                lines.add(line);
                if (line.startsWith(LISTENING)) {
                    port.complete(Integer.valueOf(line.substring(LISTENING.length())));
                }
            });
        } catch (UncheckedIOException closed) {
            // Ending the process closes its output.
        }
        port.completeExceptionally(new IllegalStateException("The server ended:\n" + output()));
    }
}
