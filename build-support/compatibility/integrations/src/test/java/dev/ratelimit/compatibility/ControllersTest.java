package dev.ratelimit.compatibility;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.ApplicationContext;
import org.springframework.messaging.support.ChannelInterceptor;
import org.springframework.web.socket.TextMessage;
import org.springframework.web.socket.WebSocketHttpHeaders;
import org.springframework.web.socket.WebSocketSession;
import org.springframework.web.socket.client.standard.StandardWebSocketClient;
import org.springframework.web.socket.handler.TextWebSocketHandler;

@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = "spring.graphql.websocket.path=/graphql-ws")
@ExtendWith(OutputCaptureExtension.class)
class ControllersTest {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    @LocalServerPort
    private int port;

    @Test
    void bodiesThatFailValidationCount() {
        assertThat(Stream.generate(() -> post("/members", "{}", "ann").statusCode())
                        .limit(3))
                .containsExactly(400, 400, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"{greeting}", "{book{title}}", "{book{author}}"})
    void eachGraphQlUserHasABucketAndIsToldWhenToRetry(String query) {
        String json = "{\"query\":\"" + query + "\"}";

        assertThat(post("/graphql", json, "ann" + query).body()).doesNotContain("errors");
        assertThat(post("/graphql", json, "ann" + query).body()).doesNotContain("errors");
        assertThat(post("/graphql", json, "ann" + query).body())
                .contains("RATE_LIMITED", "rate limit 'catalogue'")
                .containsPattern("\"retryAfter\":1[78]\\d\\d");
        assertThat(post("/graphql", json, "bob" + query).body()).doesNotContain("errors");
    }

    @Test
    void graphQlSubscriptionsOnASocketAreLimitedForEachSender() throws Exception {
        for (int sender = 0; sender < 2; sender++) {
            try (Socket socket = new Socket("/graphql-ws", null, "graphql-transport-ws")) {
                socket.send("{\"type\":\"connection_init\"}");
                socket.next();
                for (int id = 1; id <= 3; id++) {
                    socket.send("{\"type\":\"subscribe\",\"id\":\"" + id
                            + "\",\"payload\":{\"query\":\"subscription{news}\"}}");
                    assertThat(socket.next()).contains(id < 3 ? "\"news\":\"news\"" : "RATE_LIMITED");
                    if (id < 3) {
                        assertThat(socket.next()).contains("complete");
                    }
                }
            }
        }
    }

    @Test
    void eachStompUserHasABucketAndRefusalsKeepTheSessionAndTheLogQuiet(CapturedOutput output) throws Exception {
        assertThat(answered("ann")).isEqualTo(2);
        assertThat(answered("ann")).isZero();
        assertThat(answered("bob")).isEqualTo(2);
        assertThat(answered(null)).isEqualTo(2);
        assertThat(answered(null)).isEqualTo(2);

        assertThat(output.getAll())
                .containsOnlyOnce("Rule 'chat' refused a message")
                .doesNotContain("Unhandled exception");
    }

    @Test
    void noBeanOfOursCompetesWithTheApplicationsChannelInterceptor(ApplicationContext context) {
        assertThat(context.getBeansOfType(ChannelInterceptor.class).values())
                .noneMatch(bean -> bean.getClass().getName().startsWith("dev.ratelimit.internal"));
    }

    /** How many of five messages on a new session are answered. An echo then shows that the session lives. */
    private int answered(String user) throws Exception {
        try (Socket socket = new Socket("/stomp", user, "v12.stomp")) {
            socket.send("CONNECT\naccept-version:1.2\n\n\0");
            socket.next();
            socket.send("SUBSCRIBE\nid:1\ndestination:/user/queue/replies\n\n\0");
            for (int i = 0; i < 5; i++) {
                socket.send("SEND\ndestination:/app/say\n\nhello\0");
            }
            socket.send("SEND\ndestination:/app/echo\n\nthe end\0");
            List<String> replies = new ArrayList<>();
            for (String reply = socket.next(); !reply.contains("the end"); reply = socket.next()) {
                replies.add(reply);
            }
            return replies.size();
        }
    }

    private HttpResponse<String> post(String path, String json, String user) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .headers("Content-Type", "application/json", "X-User", user)
                .POST(HttpRequest.BodyPublishers.ofString(json))
                .build();
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    }

    private final class Socket extends TextWebSocketHandler implements AutoCloseable {
        private final BlockingQueue<String> received = new LinkedBlockingQueue<>();
        private final WebSocketSession session;

        Socket(String path, String user, String protocol) {
            WebSocketHttpHeaders headers = new WebSocketHttpHeaders();
            headers.setSecWebSocketProtocol(protocol);
            if (user != null) {
                headers.add("X-User", user);
            }
            session = new StandardWebSocketClient()
                    .execute(this, headers, URI.create("ws://127.0.0.1:" + port + path))
                    .join();
        }

        @Override
        protected void handleTextMessage(WebSocketSession from, TextMessage message) {
            received.add(message.getPayload());
        }

        void send(String text) throws Exception {
            session.sendMessage(new TextMessage(text));
        }

        String next() throws InterruptedException {
            String text = received.poll(30, SECONDS);
            assertThat(text).isNotNull();
            return text;
        }

        @Override
        public void close() throws Exception {
            session.close();
        }
    }
}
