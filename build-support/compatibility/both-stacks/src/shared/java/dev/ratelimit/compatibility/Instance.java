package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.http.HttpHeaders;

/** An application on a real server. Headers are names and values in turn. */
final class Instance implements AutoCloseable {

    static final String[] FORM = {"Content-Type", "application/x-www-form-urlencoded"};
    static final String[] JSON = {"Content-Type", "application/json"};

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private final ConfigurableApplicationContext context;

    record Reply(int status, java.net.http.HttpHeaders headers, String body) {

        String header(String name) {
            return String.join(", ", headers.allValues(name));
        }
    }

    Instance(WebApplicationType stack, List<Class<?>> beans, List<String> properties) {
        context = new SpringApplicationBuilder(beans.toArray(Class<?>[]::new))
                .web(stack)
                .properties(
                        "server.port=0",
                        "server.address=127.0.0.1",
                        "server.shutdown=immediate",
                        "spring.main.banner-mode=off")
                .properties(properties.toArray(String[]::new))
                .run();
    }

    static String[] as(String user) {
        return new String[] {"Authorization", "Basic " + HttpHeaders.encodeBasicAuth(user, "secret", UTF_8)};
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    int port(String kind) {
        return context.getEnvironment().getRequiredProperty("local." + kind + ".port", Integer.class);
    }

    Reply get(String path, String... headers) {
        return send("GET", path, "", headers);
    }

    List<Integer> statuses(int times, String path, String... headers) {
        return IntStream.range(0, times)
                .mapToObj(i -> get(path, headers).status())
                .toList();
    }

    Reply send(String method, String path, String body, String... headers) {
        return begin(method, path, body, headers).join();
    }

    CompletableFuture<Reply> begin(String method, String path, String body, String... headers) {
        String url = path.startsWith("/") ? "http://127.0.0.1:" + port("server") + path : path;
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url))
                .timeout(Duration.ofSeconds(60))
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        for (int i = 0; i < headers.length; i += 2) {
            request.header(headers[i], headers[i + 1]);
        }
        return HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .thenApply(response -> new Reply(response.statusCode(), response.headers(), response.body()));
    }

    /** A request whose caller leaves when the socket is closed. */
    Socket open(String path) {
        try {
            Socket socket = new Socket(InetAddress.getByName("127.0.0.1"), port("server"));
            socket.getOutputStream().write(("GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n").getBytes(UTF_8));
            return socket;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public void close() {
        context.close();
    }
}
