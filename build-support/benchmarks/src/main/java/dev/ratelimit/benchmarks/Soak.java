package dev.ratelimit.benchmarks;

import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.ServerJvm;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/**
 * Three instances on one Redis, each asked for more than the limit under a rule of each failure mode, while instances
 * are paused, connections are reset and Redis is restarted. {@code SOAK_SECONDS} sets the length.
 */
final class Soak {

    private static final List<String> MODES = List.of("closed", "local", "open");
    private static final int INSTANCES = 3;
    private static final int PER_SECOND = 30;
    private static final Duration BETWEEN_REQUESTS = Duration.ofMillis(20);
    private static final Duration BETWEEN_FAULTS = Duration.ofSeconds(3);
    private static final Duration REDIS_AWAY = Duration.ofSeconds(1);
    private static final int NO_REPLY = 0;

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final Map<String, Map<Integer, Long>> statuses = new TreeMap<>();
    private final Map<String, Integer> faults = new TreeMap<>();
    private final LongAccumulator slowestNanos = new LongAccumulator(Math::max, 0);

    private Soak() {
        MODES.forEach(mode -> statuses.put(mode, new ConcurrentSkipListMap<>()));
    }

    static void run() {
        long seconds = Long.parseLong(System.getenv().getOrDefault("SOAK_SECONDS", "300"));
        List<ServerJvm> servers = new ArrayList<>();
        try (RedisProcess redis = RedisProcess.start()) {
            Stream.generate(() -> new ServerJvm("-Xmx256m", Application.class.getName(), "--" + Starter.on(redis)))
                    .limit(INSTANCES)
                    .forEach(servers::add);
            new Soak().soak(redis, servers, seconds);
        } finally {
            servers.forEach(ServerJvm::close);
        }
    }

    private void soak(RedisProcess redis, List<ServerJvm> servers, long seconds) {
        List<String> urls = servers.stream().map(ServerJvm::url).toList();
        long start = System.nanoTime();
        long end = start + TimeUnit.SECONDS.toNanos(seconds);
        ExecutorService threads = Executors.newCachedThreadPool();
        List<CompletableFuture<Void>> callers = urls.stream()
                .flatMap(url ->
                        MODES.stream().map(mode -> CompletableFuture.runAsync(() -> call(url, mode, end), threads)))
                .toList();
        for (int step = 0; end - System.nanoTime() > 2 * BETWEEN_FAULTS.toNanos(); step++) {
            LockSupport.parkNanos(BETWEEN_FAULTS.toNanos());
            faults.merge(fault(step, redis, servers.get(step % INSTANCES)), 1, Integer::sum);
        }
        callers.forEach(CompletableFuture::join);
        threads.shutdown();
        report((System.nanoTime() - start) / 1e9);
    }

    private static String fault(int step, RedisProcess redis, ServerJvm server) {
        switch (step % 4) {
            case 0 -> {
                server.pause(Duration.ofMillis(300));
                return "pauses of 300 ms";
            }
            case 1 -> {
                redis.command("CLIENT", "KILL", "TYPE", "normal");
                return "resets of every connection";
            }
            case 2 -> {
                redis.kill();
                LockSupport.parkNanos(REDIS_AWAY.toNanos());
                redis.restart();
                return "restarts";
            }
            default -> {
                for (int i = 0; i < 10; i++) {
                    server.pause(Duration.ofMillis(200));
                    LockSupport.parkNanos(Duration.ofMillis(20).toNanos());
                }
                return "spells of 2 s under a CPU quota";
            }
        }
    }

    private void call(String url, String mode, long end) {
        HttpRequest request = HttpRequest.newBuilder(URI.create(url + "/" + mode))
                .timeout(Duration.ofSeconds(30))
                .build();
        while (end - System.nanoTime() > 0) {
            long sent = System.nanoTime();
            int status = http.sendAsync(request, HttpResponse.BodyHandlers.discarding())
                    .handle((reply, failure) -> failure == null ? reply.statusCode() : NO_REPLY)
                    .join();
            slowestNanos.accumulate(System.nanoTime() - sent);
            statusesOf(mode).merge(status, 1L, Long::sum);
            LockSupport.parkNanos(BETWEEN_REQUESTS.toNanos());
        }
    }

    private void report(double seconds) {
        faults.forEach((name, count) -> Report.figure(name, count, ""));
        double limit = PER_SECOND * (seconds + 1);
        Report.figure("the limit over " + Math.round(seconds) + " s", limit, "requests");
        long unexpected = 0;
        for (String mode : MODES) {
            for (Map.Entry<Integer, Long> status : statusesOf(mode).entrySet()) {
                Report.figure(mode + ": status " + status.getKey(), (double) status.getValue(), "requests");
                boolean expected =
                        List.of(200, 429, mode.equals("closed") ? 503 : 200).contains(status.getKey());
                unexpected += expected ? 0 : status.getValue();
            }
            Report.figure(mode + ": admitted", 100 * admitted(mode) / limit, "% of the limit");
        }
        Report.figure("slowest request, pauses included", slowestNanos.get() / 1e6, "ms");
        // Redis comes back empty, so each restart fills the bucket once more.
        Report.atMost(
                "closed: admitted",
                admitted("closed"),
                Math.ceil(limit + PER_SECOND * faults.getOrDefault("restarts", 0)));
        Report.atMost("other statuses, or no reply", (double) unexpected, 0);
    }

    private double admitted(String mode) {
        return statusesOf(mode).getOrDefault(200, 0L).doubleValue();
    }

    private Map<Integer, Long> statusesOf(String mode) {
        return Objects.requireNonNull(statuses.get(mode));
    }

    @RestController
    @EnableAutoConfiguration
    static class Application {

        public static void main(String[] args) throws IOException {
            Map<String, Object> properties = new TreeMap<>(
                    Map.of("server.port", "0", "server.address", "127.0.0.1", "ratelimit.fallback-share", "0.33"));
            for (String mode : MODES) {
                String rule = "ratelimit.rules." + mode;
                properties.put(rule + ".path", "/" + mode);
                properties.put(rule + ".key", "global");
                properties.put(rule + ".limit", PER_SECOND + "/s");
                properties.put(rule + ".on-store-failure", mode);
            }
            SpringApplication application = new SpringApplication(Application.class);
            application.setDefaultProperties(properties);
            ServerJvm.serve(
                    application.run(args).getEnvironment().getRequiredProperty("local.server.port", Integer.class));
        }

        @GetMapping("/{mode}")
        String hello() {
            return "hello";
        }
    }
}
