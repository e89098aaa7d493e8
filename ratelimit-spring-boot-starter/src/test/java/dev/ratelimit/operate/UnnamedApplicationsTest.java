package dev.ratelimit.operate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.boot.WebApplicationType;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;

/** Applications with no {@code spring.application.name} on one Redis. */
@Tag("servers")
class UnnamedApplicationsTest {

    @AutoClose
    private final RedisProcess redis = RedisProcess.start();

    @EnableAutoConfiguration
    static class Shop {}

    @EnableAutoConfiguration
    static class Billing {}

    @Test
    void anotherApplicationStopsUntilItIsToldWhetherToShare() {
        try (var shop = start(Shop.class)) {
            assertThat(spend(shop)).isEqualTo(9);
            awaitInstances(1);

            assertThatThrownBy(() -> start(Billing.class))
                    .hasMessageContainingAll(
                            Shop.class.getName(), "spring.application.name", "key-prefix=rl:application");
            try (var named = start(Billing.class, "spring.application.name=billing");
                    var sharing = start(Billing.class, "ratelimit.redis.key-prefix=rl:application")) {
                assertThat(spend(named)).isEqualTo(9);
                assertThat(spend(sharing)).isEqualTo(8);
            }
        }
    }

    @Test
    void theNextVersionJoinsWithOtherRulesAndKeepsTheData() {
        try (var shop = start(Shop.class)) {
            spend(shop);
            awaitInstances(1);
            try (var next =
                    start(Shop.class, "ratelimit.rules.api.limit=20/d", "ratelimit.rules.more.programmatic=true")) {
                assertThat(spend(next)).isEqualTo(18);
            }
        }
    }

    @Test
    void anApplicationThatHasDiedOrDoesNotSayWhatItIsStopsNobody() {
        String status = "\t1\t0.2.0\tup\tfalse\tabc\t\t";
        long now = System.currentTimeMillis();
        String instances = "rl:application:fleet{1}:instances";
        redis.command("HSET", instances, "dead", (now - 60_000) + status + "\tcom.example.Other", "old", now + status);

        try (var shop = start(Shop.class)) {
            assertThat(spend(shop)).isEqualTo(9);
        }
    }

    private ConfigurableApplicationContext start(Class<?> main, String... properties) {
        return new SpringApplicationBuilder(main)
                .web(WebApplicationType.NONE)
                .registerShutdownHook(false)
                .properties(Map.of(
                        "ratelimit.redis.url", redis.url(),
                        "ratelimit.redis.timeout", "20s",
                        "ratelimit.rules.api.programmatic", "true",
                        "ratelimit.rules.api.limit", "10/d"))
                .run(Stream.of(properties).map(property -> "--" + property).toArray(String[]::new));
    }

    private static long spend(ConfigurableApplicationContext app) {
        return app.getBean(RateLimiter.class)
                .tryAcquire("api", Client.of("ann"))
                .remaining();
    }

    private void awaitInstances(int count) {
        await().until(() -> ((List<?>) redis.command("HKEYS", "rl:application:fleet{1}:instances")).size() == count);
    }
}
