package dev.ratelimit.benchmarks;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.ratelimit.internal.observe.DecisionCounters;
import dev.ratelimit.testing.RedisProcess;
import jakarta.servlet.Filter;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnProperty;
import org.springframework.context.annotation.Bean;
import org.springframework.core.io.ClassPathResource;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** One tiny endpoint under wrk, with the limiter off, on memory and on Redis. Each server is a JVM of its own. */
final class Http {

    private static final Pattern RATE = Pattern.compile("Requests/sec:\\s+([\\d.]+)");
    private static final int WARM_UP_SECONDS = 10;
    private static final int ROUNDS = 11;
    private static final int ROUND_SECONDS = 3;

    private static final List<String> COMMON = List.of(
            "server.port=0",
            "server.address=127.0.0.1",
            "spring.main.banner-mode=off",
            "ratelimit.plans.free=" + Starter.LASTING,
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.client.unlisted=client");

    static final Program SERVLET = new Program(
            System.getProperty("java.class.path"),
            Application.class.getName(),
            "/api/hello",
            "ratelimit.rules.api.path=/api/**");

    /** An application, the path to load, and the properties that all its setups have. */
    record Program(String classPath, String main, String path, List<String> properties) {
        Program(String classPath, String main, String path, String... properties) {
            this(classPath, main, path, List.of(properties));
        }
    }

    record Setup(String name, List<String> properties) {
        Setup(String name, String... properties) {
            this(name, List.of(properties));
        }
    }

    private record Server(String name, Process process, String url, String loaded) {

        long read(String path) {
            try (InputStream number = URI.create(url + path).toURL().openStream()) {
                return Long.parseLong(new String(number.readAllBytes(), UTF_8));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }

        /** Requests a second. */
        double wrk(Path script, int seconds) {
            try {
                Process wrk = new ProcessBuilder(
                                "wrk", "-t1", "-c64", "-d" + seconds + "s", "-s", script.toString(), url + loaded)
                        .redirectErrorStream(true)
                        .start();
                String output = new String(wrk.getInputStream().readAllBytes(), UTF_8);
                Matcher rate = RATE.matcher(output);
                if (wrk.onExit().join().exitValue() != 0 || output.contains("Non-2xx") || !rate.find()) {
                    throw new IllegalStateException("wrk did not get only 200s:\n" + output);
                }
                return Double.parseDouble(rate.group(1));
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
        }
    }

    private Http() {}

    static void compare() throws IOException {
        try (RedisProcess redis = RedisProcess.start()) {
            double[] medians = race(
                    SERVLET,
                    new Setup("limiter off", "ratelimit.enabled=false"),
                    new Setup("memory", "ratelimit.store=memory"),
                    new Setup("redis", Starter.on(redis)),
                    new Setup(
                            "redis, tolerance 5%",
                            Starter.on(redis), "ratelimit.tolerance=5%", "ratelimit.redis.key-prefix=tolerant"),
                    new Setup("limiter off, three fixed headers", "ratelimit.enabled=false", "fixed-headers=true"));
            Report.figure("percent kept with the headers alone", 100 * medians[4] / medians[0], "");
            Report.atLeast("percent kept on memory", 100 * medians[1] / medians[0], 92);
            Report.atLeast("percent kept on redis", 100 * medians[2] / medians[0], 60);
            Report.atLeast("percent kept on redis with 5%", 100 * medians[3] / medians[0], 90);
        }
    }

    /** What recording for the fleet costs, and on Redis, reporting too. */
    static void reporting() throws IOException {
        try (RedisProcess redis = RedisProcess.start()) {
            reporting("memory", "ratelimit.store=memory");
            reporting("redis", Starter.on(redis));
        }
    }

    private static void reporting(String name, String store) throws IOException {
        double[] medians = race(
                SERVLET,
                new Setup(name + ", fleet off", store, "ratelimit.fleet.enabled=false"),
                new Setup(name + ", fleet on", store, "ratelimit.redis.key-prefix=reporting"));
        Report.atLeast("percent kept with the fleet on " + name, 100 * medians[1] / medians[0], 97);
    }

    /** Each server's median requests a second. They take turns, so that a slow minute slows them all. */
    static double[] race(Program program, Setup... setups) throws IOException {
        Path script = Files.write(
                Files.createTempFile("keys", ".lua"), new ClassPathResource("keys.lua").getContentAsByteArray());
        List<Server> servers = new ArrayList<>();
        try {
            for (Setup setup : setups) {
                servers.add(start(program, setup));
            }
            servers.forEach(server ->
                    WarmUp.untilCompiled(() -> server.read("/compiler"), () -> server.wrk(script, WARM_UP_SECONDS)));
            long fallbacks = fallbacks(servers);
            double[][] rates = new double[servers.size()][ROUNDS];
            for (int round = 0; round < ROUNDS; round++) {
                for (int i = 0; i < servers.size(); i++) {
                    rates[i][round] = servers.get(i).wrk(script, ROUND_SECONDS);
                }
            }
            double[] medians = Stream.of(rates)
                    .mapToDouble(own -> Load.median(DoubleStream.of(own)))
                    .toArray();
            IntStream.range(0, medians.length)
                    .forEach(i -> Report.figure(servers.get(i).name(), medians[i], "requests/s"));
            Report.figure("requests decided without Redis", (double) (fallbacks(servers) - fallbacks), "");
            return medians;
        } finally {
            servers.forEach(
                    server -> server.process().destroyForcibly().onExit().join());
            Files.delete(script);
        }
    }

    private static long fallbacks(List<Server> servers) {
        return servers.stream().mapToLong(server -> server.read("/fallbacks")).sum();
    }

    private static Server start(Program program, Setup setup) throws IOException {
        // The later class path takes the place of this JVM's.
        Stream<String> arguments = Stream.concat(
                Stream.of("-cp", program.classPath(), "-Xms512m", "-Xmx512m", program.main()),
                Stream.of(COMMON, program.properties(), setup.properties())
                        .flatMap(List::stream)
                        .map(property -> "--" + property));
        Process process = Benchmarks.java(arguments.toArray(String[]::new))
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();
        return new Server(
                setup.name(),
                process,
                "http://127.0.0.1:" + Integer.parseInt(process.inputReader().readLine()),
                program.path());
    }

    @RestController
    @EnableAutoConfiguration
    static class Application {
        private final DecisionCounters tally;

        Application(DecisionCounters tally) {
            this.tally = tally;
        }

        /** Prints its port once it listens. */
        public static void main(String[] args) {
            System.out.println(SpringApplication.run(Application.class, args)
                    .getEnvironment()
                    .getProperty("local.server.port"));
        }

        /** The part of the cost that any limiter has which tells callers where they stand. */
        @Bean
        @ConditionalOnProperty("fixed-headers")
        Filter fixedHeaders() {
            return (request, response, chain) -> {
                HttpServletResponse http = (HttpServletResponse) response;
                http.setHeader("X-RateLimit-Limit", "100000");
                http.setHeader("X-RateLimit-Remaining", "99999");
                http.setHeader("X-RateLimit-Reset", "1798761600");
                chain.doFilter(request, response);
            };
        }

        @GetMapping("/api/hello")
        Map<String, String> hello() {
            return Map.of("hello", "world");
        }

        @GetMapping("/compiler")
        String compiler() {
            return Long.toString(WarmUp.compilerMillis());
        }

        @GetMapping("/fallbacks")
        String fallbacks() {
            return Long.toString(tally.fallbacks());
        }
    }
}
