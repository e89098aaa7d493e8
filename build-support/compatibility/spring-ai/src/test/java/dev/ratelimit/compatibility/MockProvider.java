package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * OpenAI's chat completions, on loopback. The prompt says what happens: {@code refuse} gets a 429, {@code talk}
 * gets words until the connection closes or {@code max_tokens} is reached, and any other gets five words and the total.
 */
final class MockProvider implements AutoCloseable {

    /** More than the words, as a real provider's is. */
    static final int TOTAL = 42;

    private static final String USAGE = "'usage':{'prompt_tokens':37,'completion_tokens':5,'total_tokens':42}";

    final AtomicInteger calls = new AtomicInteger();
    final AtomicInteger wordsSent = new AtomicInteger();
    private final HttpServer server;

    MockProvider() {
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        server.setExecutor(Executors.newCachedThreadPool());
        server.createContext("/", this::answer);
        server.start();
    }

    String url() {
        return "http://127.0.0.1:" + server.getAddress().getPort();
    }

    @Override
    public void close() {
        server.stop(0);
    }

    private void answer(HttpExchange exchange) throws IOException {
        try (exchange) {
            calls.incrementAndGet();
            JsonNode request = JsonMapper.shared().readTree(exchange.getRequestBody());
            String prompt = request.at("/messages/0/content").asString();
            if (prompt.equals("refuse")) {
                exchange.sendResponseHeaders(429, -1);
                return;
            }
            if (!request.path("stream").asBoolean(false)) {
                exchange.getResponseHeaders().set("Content-Type", "application/json");
                exchange.sendResponseHeaders(200, 0);
                String choice = "{'index':0,'message':{'role':'assistant','content':'word'},'finish_reason':'stop'}";
                exchange.getResponseBody()
                        .write(json("'choices':[" + choice + "]," + USAGE).getBytes(UTF_8));
                return;
            }
            exchange.getResponseHeaders().set("Content-Type", "text/event-stream");
            exchange.sendResponseHeaders(200, 0);
            int words = prompt.equals("talk") ? request.get("max_tokens").asInt() : 5;
            for (int i = 0; i < words; i++) {
                wordsSent.incrementAndGet();
                send(exchange, "'choices':[{'index':0,'delta':{'content':' word'},'finish_reason':null}]");
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(20));
            }
            send(exchange, "'choices':[{'index':0,'delta':{},'finish_reason':'stop'}]");
            send(exchange, "'choices':[]," + USAGE);
            exchange.getResponseBody().write("data: [DONE]\n\n".getBytes(UTF_8));
        }
    }

    private static void send(HttpExchange exchange, String fields) throws IOException {
        exchange.getResponseBody().write(("data: " + json(fields) + "\n\n").getBytes(UTF_8));
        exchange.getResponseBody().flush();
    }

    private static String json(String fields) {
        return ("{'id':'1','created':1,'model':'mock'," + fields + "}").replace('\'', '"');
    }
}
