package dev.ratelimit.benchmarks;

import dev.ratelimit.benchmarks.Http.Setup;
import dev.ratelimit.testing.NginxProcess;
import dev.ratelimit.testing.RedisProcess;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.springframework.util.FileSystemUtils;

/** A WebFlux endpoint beside no limiter, and a gateway beside its own, raced as in {@link Http}. */
final class Reactive {

    private static final Path BUILT = Path.of("build-support/reactive-server/target");
    private static final String GATEWAY = "spring.cloud.gateway.server.webflux.";
    private static final String FILTER = GATEWAY + "routes[0].filters[0]";
    private static final String OFF = "ratelimit.enabled=false";

    private Reactive() {}

    static void endpoint() throws IOException {
        try (RedisProcess redis = RedisProcess.start()) {
            double[] medians = Http.race(
                    server(
                            "/api/hello",
                            GATEWAY + "enabled=false",
                            GATEWAY + "redis.enabled=false",
                            "ratelimit.rules.api.path=/api/**"),
                    new Setup("limiter off", OFF),
                    new Setup("redis", Starter.on(redis)),
                    tolerant(redis));
            Report.atLeast("percent kept on redis", 100 * medians[1] / medians[0], 70);
            Report.atLeast("percent kept on redis with 5%", 100 * medians[2] / medians[0], 90);
        }
    }

    /** The backend is an NGINX that answers at once. */
    static void gateway() throws IOException {
        Path folder = Files.createTempDirectory("backend");
        try (RedisProcess redis = RedisProcess.start();
                NginxProcess backend = new NginxProcess(
                        folder, "keepalive_requests 1000000000;", "access_log off; return 200 hello;")) {
            double[] medians = Http.race(
                    server(
                            "/proxied/hello",
                            GATEWAY + "routes[0].id=api",
                            GATEWAY + "routes[0].uri=" + backend.url(),
                            GATEWAY + "routes[0].predicates[0]=Path=/proxied/**"),
                    new Setup("no limiter", OFF),
                    new Setup(
                            "RedisRateLimiter",
                            OFF,
                            "ratelimit.store=memory",
                            "spring.data.redis.url=" + redis.url(),
                            FILTER + ".name=RequestRateLimiter",
                            FILTER + ".args.redis-rate-limiter.replenishRate=1",
                            FILTER + ".args.redis-rate-limiter.burstCapacity=" + Starter.LASTING_COUNT),
                    new Setup(
                            "RateLimited, exact",
                            Starter.on(redis),
                            FILTER + "=RateLimited=api",
                            "ratelimit.rules.api.cost=1"));
            Report.figure("no limiter, times RedisRateLimiter", medians[0] / medians[1], "");
            Report.atLeast("exact, times RedisRateLimiter", medians[2] / medians[1], 1.5);
        } finally {
            FileSystemUtils.deleteRecursively(folder);
        }
    }

    private static Setup tolerant(RedisProcess redis) {
        return new Setup(
                "redis, tolerance 5%",
                Starter.on(redis), "ratelimit.tolerance=5%", "ratelimit.redis.key-prefix=tolerant");
    }

    private static Http.Program server(String path, String... properties) throws IOException {
        String classPath = BUILT.resolve("classes") + File.pathSeparator + Files.readString(BUILT.resolve("classpath"));
        return new Http.Program(classPath, "dev.ratelimit.benchmarks.reactive.ReactiveServer", path, properties);
    }
}
