package dev.ratelimit.app;

import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.StringUtils;

/** A Boot application with the starter, on a real server on a free loopback port. */
public final class App implements AutoCloseable {

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final String SECURITY = ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
            .filter(name -> name.contains(".security."))
            .collect(Collectors.joining(","));

    private final ConfigurableApplicationContext context;

    @Configuration(proxyBeanMethods = false)
    @EnableAutoConfiguration
    static class Base {}

    private App(ConfigurableApplicationContext context) {
        this.context = context;
    }

    /** Starts without Spring Security. Properties are {@code name=value}. */
    public static App start(Class<?> beans, String... properties) {
        return start(List.of(beans), properties);
    }

    public static App start(List<Class<?>> beans, String... properties) {
        return run(beans, properties, "spring.autoconfigure.exclude=" + SECURITY);
    }

    public static App startSecured(List<Class<?>> beans, String... properties) {
        return run(beans, properties);
    }

    private static App run(List<Class<?>> beans, String[] properties, String... defaults) {
        return new App(new SpringApplicationBuilder(Base.class)
                .sources(beans.toArray(Class<?>[]::new))
                .registerShutdownHook(false)
                .properties(
                        "server.port=0",
                        "server.address=127.0.0.1",
                        "server.shutdown=immediate",
                        "spring.main.banner-mode=off")
                .properties(defaults)
                .properties(needsMemorySaid(properties) ? Map.of("ratelimit.store", "memory") : Map.of())
                .run(Stream.of(properties).map(property -> "--" + property).toArray(String[]::new)));
    }

    /** An application with a month and no Redis does not start otherwise. */
    private static boolean needsMemorySaid(String[] properties) {
        String all = String.join(" ", properties);
        return all.contains("/month") && !all.contains("redis.");
    }

    public <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    public int port() {
        return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    /** Headers are names and values in turn. */
    public Reply get(String path, String... headers) {
        return send("GET", path, "", headers);
    }

    public Reply postJson(String path, String json, String... headers) {
        return send("POST", path, json, StringUtils.concatenateStringArrays(headers, new String[] {
            "Content-Type", "application/json"
        }));
    }

    public Reply send(String method, String path, String body, String... headers) {
        HttpRequest.Builder request = HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port() + path))
                .timeout(Duration.ofSeconds(30))
                .method(method, HttpRequest.BodyPublishers.ofString(body));
        for (int i = 0; i < headers.length; i += 2) {
            request.header(headers[i], headers[i + 1]);
        }
        return new Reply(HTTP.sendAsync(request.build(), HttpResponse.BodyHandlers.ofString())
                .join());
    }

    /** The statuses of this many requests, one after another. */
    public List<Integer> statuses(int times, String path, String... headers) {
        return IntStream.range(0, times)
                .mapToObj(i -> get(path, headers).status())
                .toList();
    }

    @Override
    public void close() {
        context.close();
    }
}
