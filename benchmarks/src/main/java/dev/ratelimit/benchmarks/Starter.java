package dev.ratelimit.benchmarks;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.RedisProcess;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Configuration;

/** One instance of an application with the starter, with its default timeout and guard. */
final class Starter implements AutoCloseable {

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

    static String on(RedisProcess redis) {
        return "ratelimit.redis.url=" + redis.url();
    }

    RateLimiter limiter() {
        return limiter;
    }

    /** Whether the store itself admitted the client. */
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
