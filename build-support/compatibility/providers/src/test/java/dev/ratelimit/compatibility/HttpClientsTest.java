package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.ratelimit.Client;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.web.RateLimitInterceptor;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.hc.client5.http.impl.DefaultHttpRequestRetryStrategy;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.http.client.ClientHttpRequestFactoryBuilder;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.context.ApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpMethod;
import org.springframework.http.client.ClientHttpRequestFactory;
import org.springframework.web.client.HttpClientErrorException;
import org.springframework.web.client.RestClient;

/** The manual's two recipes for calling a provider, with each HTTP client that Boot can pick. */
class HttpClientsTest {

    private static final int PART = 1 << 20;

    private final ApplicationContextRunner application = new ApplicationContextRunner()
            .withUserConfiguration(Shop.class)
            .withPropertyValues(
                    "ratelimit.rules.carrier.programmatic=true",
                    "ratelimit.rules.carrier.key=global",
                    "ratelimit.rules.carrier.limit=100/d");

    private final AtomicInteger received = new AtomicInteger();
    private final CompletableFuture<Boolean> uploadBegan = new CompletableFuture<>();
    private HttpServer provider;

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class Shop {}

    @BeforeEach
    void startProvider() throws IOException {
        provider = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        provider.createContext("/refuse", this::refuse);
        provider.createContext("/upload", this::measure);
        provider.start();
    }

    @AfterEach
    void stopProvider() {
        provider.stop(0);
    }

    @ParameterizedTest
    @ValueSource(strings = {"http-components", "jetty", "reactor", "jdk", "simple"})
    void aRefusedCallIsSentOnceAndAnUploadStreams(String client) {
        application
                .withPropertyValues(
                        "spring.http.client.factory=" + client, "spring.http.clients.imperative.factory=" + client)
                .run(context -> {
                    assertThat(factory(context).getClass().getSimpleName())
                            .startsWithIgnoringCase(client.replace("-", ""));
                    RateLimiter limiter = context.getBean(RateLimiter.class);
                    for (RestClient limited : List.of(intercepted(context), streaming(context))) {
                        for (HttpMethod method : List.of(HttpMethod.POST, HttpMethod.GET)) {
                            assertThatThrownBy(() -> call(limited, method, 20))
                                    .isInstanceOf(RateLimitExceededException.class);
                            assertThat(received.getAndSet(0)).isOne();
                            assertThat(limiter.peek("carrier", Client.of("any")).outcome())
                                    .isEqualTo(Outcome.PAUSED);
                            limiter.resetAll();
                        }
                    }
                    assertThat(upload(streaming(context))).isEqualTo(String.valueOf(2 * PART));
                });
    }

    @Test
    void callsThatAreNotLimitedKeepApachesRetry() {
        application.run(context -> {
            assertThatThrownBy(() -> call(intercepted(context), HttpMethod.GET, 1))
                    .isInstanceOf(RateLimitExceededException.class);
            assertThat(received.getAndSet(0)).isOne();

            assertThatThrownBy(() -> call(builder(context).build(), HttpMethod.GET, 1))
                    .isInstanceOf(HttpClientErrorException.class);
            assertThat(received).hasValue(2);
        });
    }

    @Test
    void retriesThatTheApplicationAskedForStay() {
        application
                .withBean(
                        ClientHttpRequestFactoryBuilder.class,
                        () -> ClientHttpRequestFactoryBuilder.httpComponents()
                                .withHttpClientCustomizer(
                                        client -> client.setRetryStrategy(new DefaultHttpRequestRetryStrategy())))
                .run(context -> {
                    assertThatThrownBy(() -> call(intercepted(context), HttpMethod.POST, 1))
                            .isInstanceOf(RateLimitExceededException.class);
                    assertThat(received).hasValue(2);
                });
    }

    private RestClient intercepted(ApplicationContext context) {
        return builder(context).requestInterceptor(limit(context)).build();
    }

    private RestClient streaming(ApplicationContext context) {
        return builder(context)
                .requestFactory(limit(context).around(factory(context)))
                .build();
    }

    private RestClient.Builder builder(ApplicationContext context) {
        return context.getBean(RestClient.Builder.class)
                .baseUrl("http://127.0.0.1:" + provider.getAddress().getPort());
    }

    /** Boot 4 has it as a bean. */
    private static ClientHttpRequestFactory factory(ApplicationContext context) {
        return context.getBeanProvider(ClientHttpRequestFactory.class)
                .getIfAvailable(() ->
                        context.getBean(ClientHttpRequestFactoryBuilder.class).build());
    }

    private static RateLimitInterceptor limit(ApplicationContext context) {
        return RateLimitInterceptor.of(context.getBean(RateLimiter.class), "carrier");
    }

    private static void call(RestClient client, HttpMethod method, int retryAfter) {
        RestClient.RequestBodySpec request = client.method(method).uri("/refuse?" + retryAfter);
        (method.equals(HttpMethod.POST) ? request.body("an order") : request)
                .retrieve()
                .toBodilessEntity();
    }

    /** Writes the second part only once the provider is reading the first, which a buffered request cannot do. */
    private String upload(RestClient client) {
        return client.post()
                .uri("/upload")
                .body(out -> {
                    out.write(new byte[PART]);
                    uploadBegan.orTimeout(30, TimeUnit.SECONDS).join();
                    out.write(new byte[PART]);
                })
                .retrieve()
                .body(String.class);
    }

    private void refuse(HttpExchange exchange) throws IOException {
        try (exchange) {
            received.incrementAndGet();
            exchange.getRequestBody().readAllBytes();
            exchange.getResponseHeaders()
                    .set("Retry-After", exchange.getRequestURI().getQuery());
            exchange.sendResponseHeaders(429, -1);
        }
    }

    private void measure(HttpExchange exchange) throws IOException {
        try (exchange) {
            uploadBegan.complete(true);
            long length = exchange.getRequestBody().transferTo(OutputStream.nullOutputStream());
            exchange.sendResponseHeaders(200, 0);
            exchange.getResponseBody().write(String.valueOf(length).getBytes(UTF_8));
        }
    }
}
