package dev.ratelimit.compatibility;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.RateLimiter;
import jakarta.servlet.http.HttpServletRequest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.context.annotation.ImportCandidates;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.StandardEnvironment;
import org.springframework.core.env.SystemEnvironmentPropertySource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** A web server and the limiter with little else, so that a test can afford to start its own. */
final class Site implements AutoCloseable {

    static final String EXEMPT = "198.51.100.7";
    static final String BLOCKED = "203.0.113.9";

    /** In place of a property: start with the variables that Kubernetes gives every pod. */
    static final String KUBERNETES = "kubernetes";

    private static final String NOT_NEEDED =
            ImportCandidates.load(AutoConfiguration.class, null).getCandidates().stream()
                    .filter(name -> !name.matches("dev\\.ratelimit.*|.*\\.(web|webmvc|servlet|tomcat|jetty)\\..*")
                            || name.matches(".*(security|actuate|Metrics|Observation).*"))
                    .collect(Collectors.joining(","));

    private final ConfigurableApplicationContext context;

    @RestController
    @EnableAutoConfiguration
    static class Pages {
        @GetMapping({"/ip", "/plan"})
        void page() {}

        @GetMapping("/seen")
        String seen(HttpServletRequest request) {
            return request.getRemoteAddr() + " " + request.getScheme() + " "
                    + Collections.list(request.getHeaders("X-Forwarded-For")) + " "
                    + Collections.list(request.getHeaderNames());
        }
    }

    Site(String... properties) {
        this(Pages.class, properties);
    }

    Site(Class<?> beans, String... properties) {
        ConfigurableEnvironment environment = new StandardEnvironment();
        String variables = StandardEnvironment.SYSTEM_ENVIRONMENT_PROPERTY_SOURCE_NAME;
        Map<String, Object> values = List.of(properties).contains(KUBERNETES)
                ? Map.of("KUBERNETES_SERVICE_HOST", "127.0.0.1", "KUBERNETES_SERVICE_PORT", "443")
                : Map.of();
        environment.getPropertySources().replace(variables, new SystemEnvironmentPropertySource(variables, values));
        context = new SpringApplicationBuilder(Pages.class, beans)
                .environment(environment)
                .properties("server.port=0", "server.address=127.0.0.1", "server.shutdown=immediate")
                .properties("spring.main.banner-mode=off", "spring.autoconfigure.exclude=" + NOT_NEEDED)
                .properties("ratelimit.store=memory", "ratelimit.exempt=" + EXEMPT, "ratelimit.block=" + BLOCKED)
                .properties("ratelimit.rules.ip.path=/ip", "ratelimit.rules.ip.key=ip", "ratelimit.rules.ip.limit=1/h")
                .properties("ratelimit.rules.plan.path=/plan")
                .properties(properties)
                .run();
    }

    /** The status of a request that the rule of one an hour for each address meets. */
    int status(String... headers) throws IOException {
        return Integer.parseInt(get("/ip", headers).split(" ", 3)[1]);
    }

    String body(String path, String... headers) throws IOException {
        return get(path, headers).split("\r\n\r\n", 2)[1];
    }

    String get(String path, String... headers) throws IOException {
        return send("GET " + path + " HTTP/1.0\r\nHost: localhost\r\n"
                + Stream.of(headers).map(header -> header + "\r\n").collect(Collectors.joining()) + "\r\n");
    }

    RateLimiter limiter() {
        return context.getBean(RateLimiter.class);
    }

    int port() {
        return context.getEnvironment().getRequiredProperty("local.server.port", Integer.class);
    }

    String send(String request) throws IOException {
        try (Socket socket = new Socket(InetAddress.getByName("127.0.0.1"), port())) {
            socket.setSoTimeout(30_000);
            socket.getOutputStream().write(request.getBytes(UTF_8));
            return new String(socket.getInputStream().readAllBytes(), UTF_8);
        }
    }

    @Override
    public void close() {
        context.close();
    }
}
