package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.Wait;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.ai.chat.client.ChatClient;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.SpringBootConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.web.server.LocalServerPort;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.test.context.DynamicPropertyRegistry;
import org.springframework.test.context.DynamicPropertySource;

/** The manual's guide to streamed answers. The buckets' clock stands still, so every figure is exact. */
@SpringBootTest(
        webEnvironment = SpringBootTest.WebEnvironment.RANDOM_PORT,
        properties = {
            "ratelimit.store=memory",
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.client.unlisted=client",
            "spring.ai.openai.api-key=none",
            "spring.ai.openai.max-retries=0",
            "spring.ai.openai.chat.max-retries=0"
        })
class TokenBudgetsTest {

    private static final MockProvider PROVIDER = new MockProvider();
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final Client ANN = Client.of("ann");
    private static final long ESTIMATE = 901;

    @LocalServerPort
    private int port;

    @Autowired
    private RateLimiter limiter;

    @SpringBootConfiguration
    @EnableAutoConfiguration
    @Import({ByHand.class, WithAdvisor.class})
    static class Application {
        @Bean
        Model model() {
            return new Model(PROVIDER.url());
        }

        @Bean
        MutableClock rateLimitClock() {
            return new MutableClock();
        }
    }

    @DynamicPropertySource
    static void provider(DynamicPropertyRegistry properties) {
        properties.add("spring.ai.openai.base-url", PROVIDER::url);
    }

    @AfterAll
    static void stop() {
        PROVIDER.close();
    }

    @BeforeEach
    void forget() {
        limiter.resetAll();
        PROVIDER.calls.set(0);
        PROVIDER.wordsSent.set(0);
    }

    @ParameterizedTest
    @CsvSource({"/chat, 6", "/assistant, " + MockProvider.TOTAL})
    void aWholeAnswerCostsWhatItUsedAndItsHeadersShowTheReservation(String path, long used) {
        HttpResponse<String> reply = ask(path, "hello");

        assertThat(reply.body().split("word", -1)).hasSize(6);
        assertThat(reply.headers().firstValue("X-RateLimit-Limit")).hasValue("20000");
        assertThat(reply.headers().firstValueAsLong("X-RateLimit-Remaining")).hasValue(20_000 - ESTIMATE);
        assertThat(charged()).isEqualTo(used);
    }

    @ParameterizedTest
    @ValueSource(strings = {"/chat", "/assistant"})
    void whenTheProviderRefusesTheTokensGoBack(String path) {
        assertThat(ask(path, "refuse").statusCode()).isBetween(500, 502);

        assertThat(PROVIDER.calls).hasValue(1);
        assertThat(charged()).isZero();
    }

    @ParameterizedTest
    @ValueSource(strings = {"/chat", "/assistant"})
    void aCallerWhoHangsUpPaysForWhatWasStreamed(String path) throws IOException {
        try (Socket socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            socket.setSoTimeout(30_000);
            String request = "POST " + path + " HTTP/1.1\r\nHost: localhost\r\nX-API-Key: ann\r\n"
                    + "Content-Type: text/plain\r\nContent-Length: 4\r\n\r\ntalk";
            socket.getOutputStream().write(request.getBytes(UTF_8));
            Stream<String> lines = new BufferedReader(new InputStreamReader(socket.getInputStream(), UTF_8)).lines();
            assertThat(lines.filter(line -> line.contains("word")).limit(10)).hasSize(10);
        }

        Wait.until("the reservation is closed", () -> used("llm") != ESTIMATE);
        assertThat(charged()).isBetween(1L + 10, 1L + PROVIDER.wordsSent.get());
        assertThat(PROVIDER.wordsSent)
                .as("the words sent by the time of the close")
                .hasValueLessThan(900);
    }

    @ParameterizedTest
    @CsvSource({
        "/chat, llm, 20000, 429",
        "/assistant, llm, 20000, 429",
        "/chat, provider, 400000, 503",
        "/assistant, provider, 400000, 503"
    })
    void aSpentBudgetIsRefusedBeforeTheProviderIsAsked(String path, String rule, long budget, int status) {
        limiter.tryAcquire(rule, ANN, budget - 100).orThrow();

        HttpResponse<String> reply = ask(path, "hello");

        assertThat(reply.statusCode()).isEqualTo(status);
        assertThat(reply.headers().firstValue("Retry-After")).isPresent();
        assertThat(reply.body()).contains("\"limit\":\"" + budget + "/min\"");
        assertThat(PROVIDER.calls).hasValue(0);
        assertThat(used("llm") + used("provider")).isEqualTo(budget - 100);
    }

    @Test
    void theAdvisorAlsoChargesAnAnswerThatIsNotStreamed(@Autowired ChatClient.Builder builder) {
        ChatClient chat =
                builder.defaultAdvisors(new TokenBudget(limiter, ANN, 900)).build();

        assertThat(chat.prompt("hello").call().content()).isEqualTo("word");
        assertThatThrownBy(() -> chat.prompt("refuse").call().content()).hasMessageContaining("429");

        assertThat(charged()).isEqualTo(MockProvider.TOTAL);
    }

    @Test
    void everyExampleInTheGuideIsThisCode() throws IOException {
        StringBuilder code = new StringBuilder();
        try (Stream<Path> files = Files.walk(Path.of("src/test"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                code.append(Files.readString(file).replaceAll("\\s", ""));
            }
        }
        List<String> examples = Pattern.compile("(?s)```\\w+\\n(.*?)```")
                .matcher(Files.readString(Path.of("../../../docs/budgets.md")))
                .results()
                .map(example -> example.group(1))
                .toList();

        assertThat(examples).isNotEmpty().allMatch(example -> code.indexOf(example.replaceAll("\\s", "")) >= 0);
    }

    /** What the customer's minute, their month and the provider's minute have each been charged. */
    private long charged() {
        long used = used("llm");
        assertThat(used("provider")).isEqualTo(used);
        assertThat(limiter.usage(ANN)).hasSize(2).allMatch(usage -> usage.used() == used);
        return used;
    }

    private long used(String rule) {
        return limiter.peek(rule, ANN).limit() - limiter.peek(rule, ANN).remaining();
    }

    private HttpResponse<String> ask(String path, String prompt) {
        HttpRequest request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path))
                .headers("X-API-Key", "ann", "Content-Type", "text/plain")
                .POST(HttpRequest.BodyPublishers.ofString(prompt))
                .build();
        return HTTP.sendAsync(request, HttpResponse.BodyHandlers.ofString()).join();
    }
}
