package dev.ratelimit.benchmarks;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.net.URLConnection;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.DoubleStream;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** The server's CPU time for a request that meets one rule, with one rule configured and with 5,000. */
final class ManyRules {

    private static final int RULES = 5000;
    private static final int ROUNDS = 9;
    private static final int REQUESTS = 5000;

    private ManyRules() {}

    static void compare() {
        try (ConfigurableApplicationContext one = start(1);
                ConfigurableApplicationContext many = start(RULES)) {
            WarmUp.untilCompiled(WarmUp::compilerMillis, () -> {
                microsPerRequest(one);
                microsPerRequest(many);
            });
            double[] few = new double[ROUNDS];
            double[] all = new double[ROUNDS];
            for (int round = 0; round < ROUNDS; round++) {
                few[round] = microsPerRequest(one);
                all[round] = microsPerRequest(many);
            }
            double withOne = Load.median(DoubleStream.of(few));
            double withMany = Load.median(DoubleStream.of(all));
            Report.figure("1 rule", withOne, "us of CPU a request");
            Report.figure("5,000 rules", withMany, "us of CPU a request");
            Report.atMost("times the CPU", withMany / withOne, 1.3);
        }
    }

    private static ConfigurableApplicationContext start(int rules) {
        Map<String, Object> properties = new HashMap<>();
        for (int rule = 0; rule < rules; rule++) {
            properties.put("ratelimit.rules.r" + rule + ".path", rule == 0 ? "/api/hello" : "/api/r" + rule + "/{id}");
        }
        return new SpringApplicationBuilder(Http.Application.class)
                .properties("server.port=0", "server.address=127.0.0.1", "spring.main.banner-mode=off")
                .properties("ratelimit.store=memory", "ratelimit.plans.free=1000000/s")
                .properties(properties)
                .run();
    }

    private static double microsPerRequest(ConfigurableApplicationContext server) {
        String port = server.getEnvironment().getProperty("local.server.port");
        URI uri = URI.create("http://127.0.0.1:" + port + "/api/hello");
        long before = serverNanos();
        try {
            for (int i = 0; i < REQUESTS; i++) {
                URLConnection connection = uri.toURL().openConnection();
                connection.getInputStream().readAllBytes();
                if (connection.getHeaderField("X-RateLimit-Limit") == null) {
                    throw new IllegalStateException("The request met no rule.");
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return (serverNanos() - before) / 1000.0 / REQUESTS;
    }

    /** Only Tomcat's threads: the client's time would be the same on both sides, and would flatter the ratio. */
    private static long serverNanos() {
        return Thread.getAllStackTraces().keySet().stream()
                .filter(thread -> thread.getName().startsWith("http-nio"))
                .mapToLong(thread -> ManagementFactory.getThreadMXBean().getThreadCpuTime(thread.getId()))
                .sum();
    }
}
