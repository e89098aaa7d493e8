package dev.ratelimit.testing;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** Runs programs that refuse to run as root, as PostgreSQL's do, and looks after their files. */
final class Programs {

    private static final boolean ROOT = System.getProperty("user.name").equals("root");
    private static final String USER = "nobody";

    private Programs() {}

    /** A new directory that belongs to the user who runs the programs. */
    static Path directory(String name) {
        try {
            Path directory = Files.createTempDirectory(name + "-");
            if (ROOT) {
                Files.setOwner(
                        directory,
                        directory
                                .getFileSystem()
                                .getUserPrincipalLookupService()
                                .lookupPrincipalByName(USER));
            }
            return directory;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** Starts a program in that directory, with its output in the file {@code log}. */
    static Process start(Path directory, String log, String... command) {
        List<String> all = new ArrayList<>();
        if (ROOT) {
            all.addAll(List.of("setpriv", "--reuid", USER, "--regid", "65534", "--clear-groups"));
        }
        all.addAll(List.of(command));
        try {
            return new ProcessBuilder(all)
                    .directory(directory.toFile())
                    .redirectErrorStream(true)
                    .redirectOutput(directory.resolve(log).toFile())
                    .start();
        } catch (IOException e) {
            throw new IllegalStateException("Could not run " + all + ". scripts/test installs what the tests need.", e);
        }
    }

    static void run(Path directory, String... command) {
        if (start(directory, "run.log", command).onExit().join().exitValue() != 0) {
            throw new IllegalStateException(List.of(command) + " failed:\n" + read(directory.resolve("run.log")));
        }
    }

    /** Starts a server, and returns once its log has the text. The log, unlike the port, cannot be another's. */
    static Process serve(Path directory, String ready, String... command) {
        Process server = start(directory, "server.log", command);
        Path log = directory.resolve("server.log");
        Wait.until(
                command[0] + " is ready", () -> !server.isAlive() || read(log).contains(ready));
        if (!server.isAlive()) {
            throw new IllegalStateException(command[0] + " exited at start:\n" + read(log));
        }
        return server;
    }

    static String read(Path file) {
        try {
            return Files.readString(file, ISO_8859_1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void write(Path file, String text) {
        try {
            Files.writeString(file, text);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static void delete(Path directory) {
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
                Files.deleteIfExists(file);
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
