package dev.ratelimit.testing;

import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.stream.Stream;

/** A real NGINX on a free loopback port. */
public final class NginxProcess implements AutoCloseable {

    private static final String CONFIGURATION = """
            daemon off;
            master_process off;
            pid nginx.pid;
            events {}
            http {
                access_log access.log;
                client_body_temp_path tmp;
                proxy_temp_path tmp;
                fastcgi_temp_path tmp;
                uwsgi_temp_path tmp;
                scgi_temp_path tmp;
                %s
                server {
                    listen %s:%d;
                    %s
                }
            }
            """;

    private final int port = Loopback.reservePort();
    private final Path folder;
    private final Process process;

    /** Keeps its files in {@code folder}. The last two are directives for the {@code http} and {@code server} blocks. */
    public NginxProcess(Path folder, String http, String server) {
        this.folder = folder;
        Path program = program().orElseThrow(() -> new IllegalStateException("NGINX is not installed."));
        try {
            Files.writeString(folder.resolve("nginx.conf"), CONFIGURATION.formatted(http, Loopback.HOST, port, server));
            process = new ProcessBuilder(program.toString(), "-p", folder + "/", "-c", "nginx.conf", "-e", "stderr")
                    .redirectErrorStream(true)
                    .redirectOutput(folder.resolve("nginx.log").toFile())
                    .start();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        // It writes the file once it listens.
        Wait.until("NGINX listens", () -> Files.exists(folder.resolve("nginx.pid")) || !process.isAlive());
        if (!process.isAlive()) {
            throw new IllegalStateException("NGINX ended:\n" + read("nginx.log"));
        }
    }

    public static Optional<Path> program() {
        return Stream.of((System.getenv("PATH") + ":/usr/sbin").split(File.pathSeparator))
                .map(place -> Path.of(place, "nginx"))
                .filter(Files::isExecutable)
                .findFirst();
    }

    public int port() {
        return port;
    }

    public String url() {
        return "http://" + Loopback.HOST + ":" + port;
    }

    public String accessLog() {
        return read("access.log");
    }

    @Override
    public void close() {
        process.destroyForcibly().onExit().join();
    }

    private String read(String file) {
        try {
            return Files.readString(folder.resolve(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
