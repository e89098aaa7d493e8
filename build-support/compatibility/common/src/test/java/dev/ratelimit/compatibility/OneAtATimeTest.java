package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.ratelimit.Client;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.testing.NginxProcess;
import dev.ratelimit.testing.Wait;
import jakarta.servlet.AsyncContext;
import jakarta.servlet.AsyncEvent;
import jakarta.servlet.AsyncListener;
import jakarta.servlet.Filter;
import jakarta.servlet.ServletContext;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import jakarta.websocket.DeploymentException;
import jakarta.websocket.Endpoint;
import jakarta.websocket.EndpointConfig;
import jakarta.websocket.Session;
import jakarta.websocket.server.ServerContainer;
import jakarta.websocket.server.ServerEndpointConfig;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.net.http.WebSocket;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.SmartInitializingSingleton;
import org.springframework.boot.web.servlet.FilterRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.servlet.mvc.method.annotation.StreamingResponseBody;

/** A permit is held for exactly as long as its caller is being served, on each server and across two instances. */
class OneAtATimeTest {

    private static final int CALLS = Integer.getInteger("calls", 6);
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static Site one;
    private static Site two;

    private final String caller = UUID.randomUUID().toString();

    @RestController
    static class Replies {

        static final AtomicInteger TURNS = new AtomicInteger();
        static volatile CompletableFuture<Void> exported = new CompletableFuture<>();
        static volatile CompletableFuture<Boolean> sameContext = new CompletableFuture<>();

        /** Widens the gap between the last byte and the return to the limiter's filter. */
        @Bean
        FilterRegistrationBean<Filter> slowOnTheWayOut() {
            return new FilterRegistrationBean<>((request, response, chain) -> {
                chain.doFilter(request, response);
                LockSupport.parkNanos(
                        Duration.ofMillis(Integer.getInteger("gap", 15)).toNanos());
            });
        }

        @Bean
        SmartInitializingSingleton endpoint(ServletContext context) {
            return () -> {
                try {
                    sockets(context)
                            .addEndpoint(ServerEndpointConfig.Builder.create(Quiet.class, "/one/endpoint")
                                    .build());
                } catch (DeploymentException e) {
                    throw new IllegalStateException(e);
                }
            };
        }

        @GetMapping({"/one/text", "/failures"})
        String text() {
            return "ok";
        }

        @GetMapping("/annotated")
        @RateLimited(limit = "1 concurrent", key = "header:Who")
        public String annotated() {
            return "ok";
        }

        @GetMapping("/one/json")
        Map<String, String> json() {
            return Map.of("text", "x".repeat(50_000));
        }

        @GetMapping("/one/large")
        byte[] large() {
            return new byte[100_000];
        }

        @GetMapping("/one/huge")
        byte[] huge() {
            return new byte[30_000_000];
        }

        @GetMapping("/one/empty")
        ResponseEntity<Void> empty() {
            return ResponseEntity.noContent().build();
        }

        @GetMapping("/one/writer")
        void writer(HttpServletResponse response) throws IOException {
            response.setContentType("text/plain;charset=UTF-8");
            response.setHeader("Content-Length", "5");
            response.getWriter().print("é€");
            response.flushBuffer();
        }

        @GetMapping("/one/closed")
        void closed(HttpServletResponse response) throws IOException {
            response.getWriter().append("ok").close();
        }

        @GetMapping("/one/redirect")
        void redirect(HttpServletResponse response) throws IOException {
            response.sendRedirect("/elsewhere");
        }

        @GetMapping("/one/forward")
        void forward(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
            request.getRequestDispatcher("/one/json").forward(request, response);
        }

        @GetMapping("/one/error")
        void error(HttpServletResponse response) throws IOException {
            response.sendError(410);
        }

        @GetMapping("/one/callable")
        Callable<Map<String, String>> callable() {
            return this::json;
        }

        @GetMapping("/one/streamed")
        StreamingResponseBody streamed() {
            return out -> out.write("ok".getBytes(UTF_8));
        }

        @GetMapping({"/one/async", "/rate/async"})
        void async(HttpServletRequest request, HttpServletResponse unused) {
            AsyncContext context = request.startAsync();
            context.start(() -> {
                try {
                    context.getResponse().getOutputStream().print("ok");
                    context.getResponse().flushBuffer();
                } catch (IOException e) {
                    throw new IllegalStateException(e);
                }
                context.complete();
            });
        }

        @GetMapping("/one/timeout")
        void timeout(HttpServletRequest request, HttpServletResponse unused) {
            AsyncContext context = request.startAsync();
            context.setTimeout(1);
            context.addListener(new AsyncListener() {
                @Override
                public void onTimeout(AsyncEvent event) {
                    sameContext.complete(event.getAsyncContext() == context);
                    event.getAsyncContext().complete();
                }

                @Override
                public void onComplete(AsyncEvent event) {}

                @Override
                public void onError(AsyncEvent event) {}

                @Override
                public void onStartAsync(AsyncEvent event) {}
            });
        }

        @GetMapping("/one/export")
        void export(HttpServletResponse response) throws IOException {
            response.getOutputStream().write(new byte[100_000]);
            response.flushBuffer();
            TURNS.incrementAndGet();
            exported.join();
        }

        @GetMapping("/one/socket")
        void socket(HttpServletRequest request, HttpServletResponse response) throws IOException, DeploymentException {
            sockets(request.getServletContext())
                    .upgradeHttpToWebSocket(
                            request,
                            response,
                            ServerEndpointConfig.Builder.create(Quiet.class, "/one/socket")
                                    .build(),
                            Map.of());
        }

        @RequestMapping("/turn/**")
        String turn(@RequestBody(required = false) String body) {
            TURNS.incrementAndGet();
            return "got " + body;
        }

        private static ServerContainer sockets(ServletContext context) {
            return (ServerContainer) context.getAttribute(ServerContainer.class.getName());
        }
    }

    public static class Quiet extends Endpoint {
        @Override
        public void onOpen(Session session, EndpointConfig config) {}
    }

    @BeforeAll
    static void start() {
        one = site();
        two = site();
    }

    @AfterAll
    static void stop() {
        one.close();
        two.close();
    }

    @ParameterizedTest
    @CsvSource({
        "GET, /one/text, 200",
        "GET, /one/json, 200",
        "GET, /one/large, 200",
        "GET, /one/empty, 204",
        "GET, /one/writer, 200",
        "GET, /one/closed, 200",
        "GET, /one/redirect, 302",
        "GET, /one/forward, 200",
        "GET, /one/error, 410",
        "GET, /one/callable, 200",
        "GET, /one/streamed, 200",
        "GET, /one/async, 200",
        "GET, /annotated, 200",
        "GET, /failures, 200",
        "HEAD, /one/text, 200",
        "HEAD, /one/json, 200",
        "HEAD, /one/callable, 200"
    })
    void callerWhoWaitsForEachReplyIsNeverRefused(String method, String path, int status) {
        for (int call = 0; call < CALLS; call++) {
            assertThat(send(method, (call % 2 == 0 ? one : two).port(), path)
                            .join()
                            .statusCode())
                    .as("call %d", call)
                    .isEqualTo(status);
        }
    }

    @Test
    void norBehindNginx(@TempDir Path folder) throws IOException {
        assumeTrue(NginxProcess.program().isPresent(), "NGINX is not installed.");
        String both = "upstream both { server 127.0.0.1:%d; server 127.0.0.1:%d; }".formatted(one.port(), two.port());
        try (NginxProcess nginx = new NginxProcess(folder, both, "location / { proxy_pass http://both; }")) {
            for (int call = 0; call < 3 * CALLS; call++) {
                String path = List.of("/one/text", "/one/writer", "/one/async").get(call % 3);
                assertThat(send("GET", nginx.port(), path).join().statusCode()).isEqualTo(200);
            }
        }
    }

    @Test
    void repliesAreUnchanged() {
        assertThat(get(one, "/one/writer").body()).isEqualTo("é€");
        assertThat(get(one, "/one/large").body()).hasSize(100_000);
        assertThat(send("HEAD", one.port(), "/one/text").join().headers().firstValue("Content-Length"))
                .hasValue("2");
        assertThat(get(one, "/one/timeout").statusCode()).isEqualTo(200);
        assertThat(Replies.sameContext).isCompletedWithValue(true);
        assertThat(get(two, "/one/text").statusCode()).isEqualTo(200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/one/async", "/rate/async"})
    void handlerThatStartsAsyncItselfGetsHeaders(String path) {
        assertThat(get(one, path).headers().allValues("X-RateLimit-Limit")).containsExactly("1");
    }

    @Test
    void slowDownloadKeepsItsPermit() throws IOException {
        try (Socket socket = open("GET /one/huge", "\r\n")) {
            assertThat(socket.getInputStream().readNBytes(12)).asString().endsWith("200");
            assertThat(get(two, "/one/text").statusCode()).isEqualTo(429);
        }
    }

    @Test
    void headKeepsItsPermitWhileTheHandlerWorks() {
        Replies.TURNS.set(0);
        CompletableFuture<?> head = send("HEAD", one.port(), "/one/export");
        Wait.until("the export runs", () -> Replies.TURNS.get() == 1);
        int meanwhile = get(two, "/one/text").statusCode();
        Replies.exported.complete(null);
        head.join();

        assertThat(List.of(meanwhile, get(two, "/one/text").statusCode())).containsExactly(429, 200);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/one/socket", "/one/endpoint"})
    void webSocketHoldsItsPermitUntilItCloses(String path) {
        for (boolean politely : List.of(true, false)) {
            WebSocket socket = HTTP.newWebSocketBuilder()
                    .header("Who", caller)
                    .buildAsync(URI.create("ws://127.0.0.1:" + one.port() + path), new WebSocket.Listener() {})
                    .join();
            LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
            assertThat(get(two, "/one/text").statusCode()).isEqualTo(429);
            if (politely) {
                socket.sendClose(WebSocket.NORMAL_CLOSURE, "").join();
            } else {
                socket.abort();
            }
            Wait.until("the permit is free", () -> get(two, "/one/text").statusCode() == 200);
        }
    }

    @Test
    void callerWhoLeavesWhileWaitingKeepsNeitherTurnNorPermit() throws IOException {
        get(one, "/turn/long");
        Replies.TURNS.set(0);
        List<String> waits = new ArrayList<>();
        for (int call = 0; call < 2; call++) {
            Socket waiting = open("GET /turn/long", "\r\n");
            Wait.until(
                    "it holds the permit",
                    () -> !two.limiter().peek("long", Client.of(caller)).allowed());
            waiting.shutdownOutput();
            waits.add(new String(waiting.getInputStream().readNBytes(12), US_ASCII));
            waiting.close();
        }

        assertThat(waits).containsOnly("HTTP/1.1 429");
        assertThat(two.limiter().peek("long", Client.of(caller)).allowed()).isTrue();
        assertThat(Replies.TURNS).hasValue(0);
    }

    @Test
    void bodyThatArrivesDuringTheWaitIsWhole() throws IOException {
        get(one, "/turn/short");
        try (Socket socket = open(
                "POST /turn/short", "Connection: close\r\nContent-Type: text/plain\r\nContent-Length: 4\r\n\r\n")) {
            LockSupport.parkNanos(Duration.ofMillis(150).toNanos());
            socket.getOutputStream().write("late".getBytes(US_ASCII));

            assertThat(socket.getInputStream().readAllBytes()).asString().endsWith("got late");
        }
    }

    private HttpResponse<String> get(Site site, String path) {
        return send("GET", site.port(), path).join();
    }

    private CompletableFuture<HttpResponse<String>> send(String method, int port, String path) {
        return HTTP.sendAsync(
                HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                        .timeout(Duration.ofSeconds(30))
                        .header("Who", caller)
                        .method(method, HttpRequest.BodyPublishers.noBody())
                        .build(),
                HttpResponse.BodyHandlers.ofString());
    }

    private Socket open(String request, String rest) throws IOException {
        Socket socket = new Socket("127.0.0.1", one.port());
        socket.setSoTimeout(30_000);
        socket.getOutputStream()
                .write((request + " HTTP/1.1\r\nHost: a\r\nWho: " + caller + "\r\n" + rest).getBytes(US_ASCII));
        return socket;
    }

    private static Site site() {
        List<String> properties = new ArrayList<>(List.of(
                "spring.application.name=one-at-a-time",
                "ratelimit.store=redis",
                "ratelimit.redis.url=" + RunningShop.REDIS.url(),
                "ratelimit.redis.timeout=10s"));
        Map.of(
                        "one", List.of("path=/one/*", "limit=1 concurrent"),
                        "failures", List.of("path=/failures", "limit=1/h", "count=failures"),
                        "rate", List.of("path=/rate/*", "limit=1/h"),
                        "long", List.of("path=/turn/long", "limit=1/min, 1 concurrent", "max-wait=90s"),
                        "short", List.of("path=/turn/short", "limit=1/600ms", "max-wait=1s"))
                .forEach((rule, fields) -> {
                    properties.add("ratelimit.rules." + rule + ".key=header:Who");
                    fields.forEach(field -> properties.add("ratelimit.rules." + rule + "." + field));
                });
        return new Site(Replies.class, properties.toArray(String[]::new));
    }
}
