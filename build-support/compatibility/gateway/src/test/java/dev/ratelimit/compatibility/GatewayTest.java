package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.net.httpserver.HttpServer;
import dev.ratelimit.testing.Wait;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

class GatewayTest {

    private static final boolean MVC = ClassUtils.isPresent("jakarta.servlet.Filter", null);
    private static final String ROUTES = "spring.cloud.gateway.server." + (MVC ? "webmvc" : "webflux") + ".routes";
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private static final Queue<String> REACHED = new ConcurrentLinkedQueue<>();
    private static final CompletableFuture<Void> SLOW_ANSWER = new CompletableFuture<>();
    private static final ExecutorService BACKEND_THREADS = Executors.newCachedThreadPool();

    private static HttpServer backend;
    private static ConfigurableApplicationContext gateway;

    @EnableAutoConfiguration
    static class Application {}

    @BeforeAll
    static void start() throws IOException {
        startBackend();
        gateway = start(
                List.of(
                        "/open/**",
                        "/a/** RateLimited=api",
                        "/b/** StripPrefix=1 RateLimited=api",
                        "/both/** RateLimited=wide,narrow RateLimited=wide",
                        "/tenant/{id} RateLimited=tenant",
                        "/login RateLimited=login",
                        "/limited/** RateLimited=wide",
                        "/slow/** RateLimited=alone",
                        "/status/** RateLimited=served",
                        "/retried/** Retry=2 RateLimited=wide"),
                "ratelimit.response.headers=x-ratelimit,ietf-draft-11",
                "ratelimit.client.key=header:X-API-Key",
                "ratelimit.client.unlisted=client",
                "ratelimit.client.members.paid=rich",
                "ratelimit.plans.free=2/h",
                "ratelimit.plans.paid=50/h",
                "ratelimit.rules.api.cost=1",
                "ratelimit.rules.open.path=/open/**,/both/**",
                "ratelimit.rules.open.limit=3/h",
                "ratelimit.rules.wide.limit=10/h",
                "ratelimit.rules.narrow.limit=1/h",
                "ratelimit.rules.tenant.limit=1/h",
                "ratelimit.rules.tenant.key=path:id",
                "ratelimit.rules.login.limit=1/h",
                "ratelimit.rules.login.key=param:user",
                "ratelimit.rules.alone.limit=1 concurrent",
                "ratelimit.rules.served.limit=1/h",
                "ratelimit.rules.served.count=successes");
    }

    @AfterAll
    static void stop() {
        SLOW_ANSWER.complete(null);
        gateway.close();
        backend.stop(0);
        BACKEND_THREADS.shutdown();
    }

    @Test
    void aPathRuleKeepsRequestsFromTheBackend() {
        assertThat(statuses("path", "/open/1", "/open/2", "/open/3")).containsOnly(200);

        HttpResponse<String> refused = get("path", "/open/4");

        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.headers().allValues("Retry-After")).hasSize(1);
        assertThat(REACHED).contains("/open/3").doesNotContain("/open/4");
    }

    @Test
    void routesThatNameOneRuleShareItsBucketsAndPlans() {
        assertThat(statuses("poor", "/a/1", "/b/2")).containsOnly(200);

        HttpResponse<String> refused = get("poor", "/a/3");

        assertThat(refused.statusCode()).isEqualTo(429);
        assertThat(refused.headers().allValues("Retry-After")).hasSize(1);
        assertThat(refused.headers().allValues("X-RateLimit-Remaining")).containsExactly("0");
        assertThat(refused.headers().firstValue("Content-Type").orElseThrow()).startsWith("application/problem+json");
        assertThat(refused.body()).contains("\"api\"");
        assertThat(REACHED).doesNotContain("/a/3");
        assertThat(get("rich", "/a/4").headers().allValues("X-RateLimit-Limit")).containsExactly("50");
    }

    @Test
    void aRuleIsChargedOnceAndARefusalRefundsTheOthers() {
        assertThat(statuses("both", "/both/1", "/both/2", "/both/3")).containsExactly(200, 429, 429);

        assertThat(remaining(get("both", "/open/x"))).containsExactly("1");
        assertThat(remaining(get("both", "/limited/x"))).containsExactly("8");
    }

    @Test
    void aKeyMayBeAVariableOfTheRoutesPath() {
        assertThat(statuses("any", "/tenant/x", "/tenant/y", "/tenant/x")).containsExactly(200, 200, 429);
    }

    @Test
    void aKeyMayBeAFieldOfAFormThatTheBackendStillGets() throws Exception {
        assertThat(post("/login", "user=ann&password=1").body()).isEqualTo("user=ann&password=1");
        assertThat(post("/login", "user=bob&password=1").statusCode()).isEqualTo(200);
        assertThat(post("/login", "user=ann&password=2").statusCode()).isEqualTo(429);
        assertThat(post("/login?user=%61nn", "password=3").statusCode()).isEqualTo(429);
    }

    @Test
    void aBackendsLooserFiguresAreReplaced() {
        HttpResponse<String> reply = get("looser", "/limited/left/500");

        assertThat(reply.headers().allValues("X-RateLimit-Limit")).containsExactly("10");
        assertThat(remaining(reply)).containsExactly("9");
        assertThat(reply.headers().allValues("X-RateLimit-Reset")).hasSize(1).doesNotContain("77");
        assertThat(reply.headers().allValues("RateLimit"))
                .singleElement()
                .asString()
                .startsWith("\"wide\";r=9");
        assertThat(reply.headers().allValues("RateLimit-Policy")).containsExactly("\"wide\";q=10;w=3600");
    }

    @Test
    void aBackendsStricterFiguresStay() {
        HttpResponse<String> reply = get("stricter", "/limited/left/0");

        assertThat(reply.statusCode()).isEqualTo(429);
        assertThat(reply.headers().allValues("Retry-After")).containsExactly("7");
        assertThat(reply.headers().allValues("X-RateLimit-Limit")).containsExactly("1000");
        assertThat(remaining(reply)).containsExactly("0");
        assertThat(reply.headers().allValues("X-RateLimit-Reset")).containsExactly("77");
        assertThat(reply.headers().allValues("RateLimit")).containsExactly("\"backend\";r=0;t=7");
        assertThat(reply.headers().allValues("RateLimit-Policy")).containsExactly("\"backend\";q=1000;w=60");
    }

    @Test
    void figuresThatMeanNothingAreReplaced() {
        assertThat(remaining(get("junk", "/limited/left/-1"))).containsExactly("9");
    }

    @Test
    void aPermitIsHeldUntilTheBackendHasAnswered() {
        CompletableFuture<HttpResponse<String>> first = send("slow", "/slow/wait");
        Wait.until("the backend has the request", () -> REACHED.contains("/slow/wait"));

        assertThat(get("slow", "/slow/second").statusCode()).isEqualTo(429);
        SLOW_ANSWER.complete(null);

        assertThat(first.join().statusCode()).isEqualTo(200);
        assertThat(statuses("slow", "/slow/third", "/slow/fourth")).containsOnly(200);
    }

    @Test
    void theBackendsStatusSaysHowARequestEnded() {
        assertThat(statuses("status", "/status/broken", "/status/fine", "/status/fine"))
                .containsExactly(500, 200, 429);
    }

    @Test
    void theGatewaysRetriesCostTheCallerNothing() {
        get("retried", "/retried/broken");

        assertThat(REACHED).filteredOn("/retried/broken"::equals).hasSizeGreaterThan(1);
        assertThat(remaining(get("retried", "/limited/x"))).containsExactly("8");
    }

    @Test
    void aMisspeltNameStopsStartUp() {
        assertThatThrownBy(() -> start(List.of("/a/** RateLimited=apo"), "ratelimit.rules.api.limit=1/s"))
                .hasStackTraceContaining("The filter RateLimited of the route 'route-0' has the value 'apo'");
    }

    /** A route is its path and then its filters. */
    private static ConfigurableApplicationContext start(List<String> routes, String... more) {
        List<String> properties = new ArrayList<>(List.of(more));
        for (int i = 0; i < routes.size(); i++) {
            String[] parts = routes.get(i).split(" ");
            String route = ROUTES + "[" + i + "].";
            properties.add(route + "id=route-" + i);
            properties.add(
                    route + "uri=http://127.0.0.1:" + backend.getAddress().getPort());
            properties.add(route + "predicates[0]=Path=" + parts[0]);
            for (int filter = 1; filter < parts.length; filter++) {
                properties.add(route + "filters[" + (filter - 1) + "]=" + parts[filter]);
            }
        }
        return new SpringApplicationBuilder(Application.class)
                .properties("server.port=0", "ratelimit.store=memory")
                .properties(properties.toArray(String[]::new))
                .run();
    }

    private static void startBackend() throws IOException {
        backend = HttpServer.create(new InetSocketAddress(InetAddress.getByName("127.0.0.1"), 0), 0);
        backend.setExecutor(BACKEND_THREADS);
        backend.createContext("/", exchange -> {
            String path = exchange.getRequestURI().getPath();
            String last = path.substring(path.lastIndexOf('/') + 1);
            REACHED.add(path);
            int status = last.equals("broken") ? 500 : 200;
            if (last.equals("wait")) {
                SLOW_ANSWER.join();
            } else if (path.contains("/left/")) {
                exchange.getResponseHeaders().add("X-RateLimit-Limit", "1000");
                exchange.getResponseHeaders().add("X-RateLimit-Remaining", last);
                exchange.getResponseHeaders().add("X-RateLimit-Reset", "77");
                exchange.getResponseHeaders().add("RateLimit", "\"backend\";r=" + last + ";t=7");
                exchange.getResponseHeaders().add("RateLimit-Policy", "\"backend\";q=1000;w=60");
                if (last.equals("0")) {
                    exchange.getResponseHeaders().add("Retry-After", "7");
                    status = 429;
                }
            }
            byte[] posted = exchange.getRequestBody().readAllBytes();
            byte[] body = posted.length > 0 ? posted : path.getBytes(StandardCharsets.UTF_8);
            exchange.sendResponseHeaders(status, body.length);
            exchange.getResponseBody().write(body);
            exchange.close();
        });
        backend.start();
    }

    private static List<String> remaining(HttpResponse<?> reply) {
        return reply.headers().allValues("X-RateLimit-Remaining");
    }

    private static List<Integer> statuses(String key, String... paths) {
        return List.of(paths).stream().map(path -> get(key, path).statusCode()).toList();
    }

    private static HttpResponse<String> get(String key, String path) {
        return send(key, path).join();
    }

    private static CompletableFuture<HttpResponse<String>> send(String key, String path) {
        return HTTP.sendAsync(to(path).header("X-API-Key", key).build(), HttpResponse.BodyHandlers.ofString());
    }

    private static HttpResponse<String> post(String path, String form) throws Exception {
        HttpRequest request = to(path).header("Content-Type", "application/x-www-form-urlencoded")
                .POST(HttpRequest.BodyPublishers.ofString(form))
                .build();
        return HTTP.send(request, HttpResponse.BodyHandlers.ofString());
    }

    private static HttpRequest.Builder to(String path) {
        String port = gateway.getEnvironment().getProperty("local.server.port");
        return HttpRequest.newBuilder(URI.create("http://127.0.0.1:" + port + path));
    }
}
