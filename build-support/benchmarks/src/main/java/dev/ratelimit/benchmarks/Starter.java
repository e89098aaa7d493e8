package dev.ratelimit.benchmarks;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.internal.support.FleetSize;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.Wait;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;

/** One instance of an application with the starter, with its default timeout and guard. */
final class Starter implements AutoCloseable {

    /** A token takes 26 s to come back, so buckets stay alive between checks, and no run uses them up. */
    static final long LASTING_COUNT = 100_000;

    static final String LASTING = LASTING_COUNT + "/30d";

    private final ConfigurableApplicationContext context;
    private final RateLimiter limiter;

    @Configuration(proxyBeanMethods = false)
    @ImportAutoConfiguration(RateLimitAutoConfiguration.class)
    static class Application {}

    /** Has the rule {@code api} with this limit. */
    Starter(String limit, String... properties) {
        this(Application.class, limit, properties);
    }

    Starter(Class<?> bean, String limit, String... properties) {
        context = new SpringApplicationBuilder(Application.class, bean)
                .web(WebApplicationType.NONE)
                .properties(
                        "spring.main.banner-mode=off",
                        "ratelimit.rules.api.programmatic=true",
                        "ratelimit.rules.api.limit=" + limit)
                .properties(properties)
                .run();
        limiter = context.getBean(RateLimiter.class);
    }

    /** A fleet of its own with a tolerance of 5%, whose instances have all counted one another. */
    static List<Starter> tolerant(int size, String limit, String redis) {
        List<Starter> fleet = Stream.generate(() ->
                        new Starter(limit, redis, "ratelimit.tolerance=5%", "ratelimit.redis.key-prefix=tolerant"))
                .limit(size)
                .toList();
        Wait.until(
                "the instances have counted one another",
                () -> fleet.stream()
                        .map(starter -> starter.bean(FleetSize.class))
                        .allMatch(count -> count.isKnown() && count.lastSeen() == size));
        return fleet;
    }

    static String on(RedisProcess redis) {
        return "ratelimit.redis.url=" + redis.url();
    }

    RateLimiter limiter() {
        return limiter;
    }

    /** Whether the client was admitted, and not by a fallback. */
    boolean admits(int client) {
        Decision decision = limiter.tryAcquire("api", Client.of("client-" + client));
        return decision.allowed() && !decision.degraded();
    }

    <T> T bean(Class<T> type) {
        return context.getBean(type);
    }

    @Override
    public void close() {
        context.close();
    }
}
