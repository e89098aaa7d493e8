package dev.ratelimit.web;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;

/** Another company's API, on loopback. {@code /STATUS} and {@code /STATUS/RETRY-AFTER} say what it answers, and the query adds headers. */
final class Provider implements AutoCloseable {

    private final HttpServer server;
    private final AtomicInteger calls = new AtomicInteger();

    Provider() {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.createContext("/", this::answer);
        server.start();
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    int calls() {
        return calls.get();
    }

    @Override
    public void close() {
        server.stop(0);
    }

    /** Hangs up on a path that is no status. */
    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            calls.incrementAndGet();
            String[] path = exchange.getRequestURI().getPath().split("/", 3);
            if (path.length > 2) {
                exchange.getResponseHeaders().set("Retry-After", path[2]);
            }
            String query = exchange.getRequestURI().getQuery();
            for (String header : query == null ? List.<String>of() : List.of(query.split("&"))) {
                String[] parts = header.split("=", 2);
                exchange.getResponseHeaders().add(parts[0], parts[1]);
            }
            byte[] body = "from the provider".getBytes(UTF_8);
            exchange.sendResponseHeaders(Integer.parseInt(path[1]), body.length);
            exchange.getResponseBody().write(body);
        }
    }
}
