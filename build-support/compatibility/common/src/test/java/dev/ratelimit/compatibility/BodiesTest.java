package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import jakarta.servlet.AsyncContext;
import jakarta.servlet.ReadListener;
import jakarta.servlet.ServletInputStream;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.UUID;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.web.servlet.ServletRegistrationBean;
import org.springframework.context.annotation.Bean;
import org.springframework.util.MultiValueMap;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.RestController;

/** Each handler is at /ruled, under a rule on a parameter, and at /plain, under none. The two must agree. */
@ExtendWith(OutputCaptureExtension.class)
class BodiesTest {
    private static final String FORM = "application/x-www-form-urlencoded";
    private static final String TEXT = "b=%c3%a9+x%20y&flag&b=2&a=&c=x=y";
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static Site site;

    @RestController
    static class Hooks {
        @RequestMapping("/*/stream")
        byte[] stream(HttpServletRequest request) throws IOException {
            return request.getInputStream().readAllBytes();
        }

        @RequestMapping("/*/reader")
        String reader(HttpServletRequest request) throws IOException {
            return request.getReader().readLine();
        }

        @RequestMapping("/*/string")
        String string(@RequestBody String body) {
            return body;
        }

        @RequestMapping("/*/bytes")
        byte[] bytes(@RequestBody byte[] body) {
            return body;
        }

        @RequestMapping("/*/params")
        String params(@RequestParam MultiValueMap<String, String> all) {
            return new TreeMap<>(all).toString();
        }

        @Bean
        ServletRegistrationBean<HttpServlet> asyncEcho() {
            return new ServletRegistrationBean<>(new AsyncEcho(), "/ruled/async", "/plain/async");
        }
    }

    static class AsyncEcho extends HttpServlet {
        private static final long serialVersionUID = 1;

        @Override
        protected void doPost(HttpServletRequest request, HttpServletResponse response) throws IOException {
            AsyncContext async = request.startAsync();
            ServletInputStream in = async.getRequest().getInputStream();
            ByteArrayOutputStream seen = new ByteArrayOutputStream();
            in.setReadListener(new ReadListener() {
                @Override
                public void onDataAvailable() throws IOException {
                    while (in.isReady() && !in.isFinished()) {
                        byte[] some = new byte[16];
                        seen.write(some, 0, Math.max(0, in.read(some)));
                    }
                }

                @Override
                public void onAllDataRead() throws IOException {
                    seen.writeTo(response.getOutputStream());
                    async.complete();
                }

                @Override
                public void onError(Throwable failure) {
                    async.complete();
                }
            });
        }
    }

    @BeforeAll
    static void start() {
        site = new Site(
                Hooks.class,
                "server.tomcat.threads.max=10",
                "server.jetty.threads.max=10",
                "ratelimit.rules.hook.path=/ruled/**",
                "ratelimit.rules.hook.key=param:user",
                "ratelimit.rules.hook.limit=100/h",
                "ratelimit.rules.closed.path=/closed",
                "ratelimit.rules.closed.limit=0");
    }

    @AfterAll
    static void stop() {
        site.close();
    }

    @ParameterizedTest
    @CsvSource({
        "POST, stream",
        "POST, reader",
        "POST, string",
        "POST, string?q=1",
        "POST, bytes",
        "POST, bytes?q=1",
        "POST, params",
        "POST, params?b=0&q",
        "POST, async",
        "PUT, params",
        "PUT, stream"
    })
    void handlerGetsWhatItWouldWithoutTheRule(String method, String handler) {
        String body = TEXT + "&user=" + UUID.randomUUID();
        HttpResponse<String> plain = send(method, "/plain/" + handler, FORM, whole(body));
        HttpResponse<String> ruled = send(method, "/ruled/" + handler, FORM, whole(body));

        assertThat(ruled.statusCode()).isEqualTo(200);
        assertThat(ruled.body()).isEqualTo(plain.body());
        assertThat(ruled.headers().firstValue("X-RateLimit-Remaining")).hasValue("99");
    }

    @ParameterizedTest
    @ValueSource(strings = {"user=%zz&a=1", "user=a%", "user=a%+1b", "user=a%-0b", "user=%e9"})
    void malformedFormGetsTheSameAnswer(String body) {
        assertThat(send("POST", "/ruled/params", FORM, whole(body)).statusCode())
                .isEqualTo(send("POST", "/plain/params", FORM, whole(body)).statusCode());
        assertThat(send("POST", "/ruled/stream", FORM, whole(body)).body()).isEqualTo(body);
    }

    @ParameterizedTest
    @CsvSource({"POST, ?x=%ff, user=eve", "GET, ?user=eve&x=%ff, ''", "POST, ?x=%ff&user=eve, a=1"})
    void malformedQueryGetsTheSameAnswer(String method, String query, String body) {
        assertThat(send(method, "/ruled/params" + query, FORM, whole(body)).statusCode())
                .isEqualTo(
                        send(method, "/plain/params" + query, FORM, whole(body)).statusCode());
    }

    @Test
    void typeThatOnlyBeginsLikeAFormsIsTreatedAlike() {
        assertThat(send("POST", "/ruled/params", FORM + "x", whole("user=a")).body())
                .isEqualTo(send("POST", "/plain/params", FORM + "x", whole("user=a"))
                        .body());
    }

    @Test
    void declaredCharsetIsTreatedAlike() {
        String type = FORM + "; charset=ISO-8859-1";
        assertThat(send("POST", "/ruled/params", type, whole("user=%c3%a9")).body())
                .isEqualTo(send("POST", "/plain/params", type, whole("user=%c3%a9"))
                        .body());
    }

    @Test
    void multipartFieldCountsAndReachesTheHandler() {
        String body = "--x\r\nContent-Disposition: form-data; name=\"user\"\r\n\r\nmia\r\n--x--\r\n";
        HttpResponse<String> reply = send("POST", "/ruled/params", "multipart/form-data; boundary=x", whole(body));

        assertThat(reply.body()).isEqualTo("{user=[mia]}");
        assertThat(reply.headers().firstValue("X-RateLimit-Remaining")).hasValue("99");
    }

    @Test
    void formPastTheSizeKeepsItsBytesAndHidesNoParameterFromTheRule() {
        String body = "user=ann&pad=" + "x".repeat(2_200_000);

        assertThat(send("POST", "/ruled/stream", FORM, chunked(body)).body())
                .hasSameSizeAs(body)
                .isEqualTo(body);
        assertThat(send("POST", "/ruled/params", FORM, chunked(body)).statusCode())
                .isEqualTo(413);
    }

    @Test
    void refusedUploadSeesItsRefusal() {
        String body = "x".repeat(30_000_000);
        for (BodyPublisher upload : List.of(whole(body), chunked(body), whole(body))) {
            HttpResponse<String> reply = send("POST", "/closed", "application/octet-stream", upload);
            assertThat(reply.statusCode()).isEqualTo(429);
            assertThat(reply.body()).contains("closed");
        }
    }

    @Test
    void clientThatReadsOnlyAfterSendingEverythingSeesItsRefusal() throws IOException {
        assertThat(site.send(
                        "POST /closed HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: 30000000\r\n\r\n"
                                + "x".repeat(30_000_000)))
                .startsWith("HTTP/1.1 429");
    }

    @Test
    void stalledUploadsAreAnsweredAtOnceAndHoldNoThread() throws IOException {
        List<Socket> stalled = new ArrayList<>();
        try {
            for (int i = 0; i < 15; i++) {
                Socket socket = new Socket("127.0.0.1", site.port());
                stalled.add(socket);
                socket.setSoTimeout(15_000);
                socket.getOutputStream()
                        .write("POST /closed HTTP/1.1\r\nHost: localhost\r\nContent-Length: 30000000\r\n\r\nx"
                                .getBytes(ISO_8859_1));
                assertThat(socket.getInputStream().readNBytes(12)).asString().isEqualTo("HTTP/1.1 429");
            }
        } finally {
            for (Socket socket : stalled) {
                socket.close();
            }
        }
    }

    @Test
    void uploadThatIsGivenUpLogsNoError(CapturedOutput log) throws Exception {
        for (int i = 0; i < 10; i++) {
            try (Socket socket = new Socket("127.0.0.1", site.port())) {
                socket.setSoLinger(i % 2 == 0, 0);
                socket.getOutputStream()
                        .write("POST /closed HTTP/1.1\r\nHost: localhost\r\nContent-Length: 30000000\r\n\r\nx"
                                .getBytes(ISO_8859_1));
                assertThat(socket.getInputStream().read(new byte[4096])).isPositive();
            }
        }
        assertThat(site.get("/plan")).startsWith("HTTP/1.1 200");
        assertThat(log.getAll()).doesNotContain("ERROR", "Exception");
    }

    private static BodyPublisher whole(String body) {
        return BodyPublishers.ofString(body);
    }

    private static BodyPublisher chunked(String body) {
        return BodyPublishers.ofInputStream(() -> new ByteArrayInputStream(body.getBytes(ISO_8859_1)));
    }

    private static HttpResponse<String> send(String method, String path, String type, BodyPublisher body) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + site.port() + path))
                .timeout(Duration.ofSeconds(30))
                .header("Content-Type", type)
                .method(method, body)
                .build();
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    }
}
