package dev.ratelimit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.testing.RedisProcess;
import io.github.bucket4j.distributed.proxy.ProxyManager;
import io.github.bucket4j.redis.redisson.Bucket4jRedisson;
import java.util.List;
import java.util.UUID;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.redisson.Redisson;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.util.StringUtils;

/** Real servers that share one Redis. */
@Tag("servers")
class FleetTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    private final String prefix = UUID.randomUUID().toString();

    @ParameterizedTest
    @CsvSource({"redis, redis", "proxy-manager, proxy-manager", "redis, proxy-manager"})
    void twoInstancesEnforceOneLimit(String first, String second) {
        try (App one = start(first, "60/d");
                App other = start(second, "60/d")) {
            List<Integer> statuses = Parallel.run(
                    400,
                    50,
                    i -> (i % 2 == 0 ? one : other)
                            .get("/api/x", "X-API-Key", "ann")
                            .status());

            assertThat(statuses)
                    .containsOnly(200, 429)
                    .filteredOn(status -> status == 200)
                    .hasSize(60);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void refusedRequestsLeaveTheGlobalBucketAlone(String store) {
        try (App app = start(
                store,
                "1/d",
                "ratelimit.rules.all.path=/**",
                "ratelimit.rules.all.key=global",
                "ratelimit.rules.all.limit=10/d")) {
            assertThat(app.statuses(20, "/api/x", "X-API-Key", "ann")).containsOnlyOnce(200);
            assertThat(app.get("/api/x", "X-API-Key", "bob").status()).isEqualTo(200);

            assertThat(app.bean(RateLimiter.class)
                            .peek("all", Client.of("anyone"))
                            .remaining())
                    .isEqualTo(8);
        }
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void limitEditedAcrossARestartAppliesToBucketsAlreadyThere(String store) {
        Function<String, Long> passes = limit -> {
            try (App app = start(store, limit)) {
                return app.statuses(4, "/api/x", "X-API-Key", "ann").stream()
                        .filter(status -> status == 200)
                        .count();
            }
        };

        assertThat(Stream.of("10/d", "5/d", "7/d").map(passes)).containsExactly(4L, 1L, 2L);
    }

    @Test
    void severalRulesCostOneRoundTripAndKeepTheApiKeyOutOfRedis() {
        try (App app =
                start("auto", "10/d, 20/30d", "ratelimit.rules.all.path=/**", "ratelimit.rules.all.key=global")) {
            long before = REDIS.calls("mget");
            app.statuses(5, "/api/x", "X-API-Key", "secret-key");

            assertThat(REDIS.calls("mget") - before).isEqualTo(5);
            assertThat(REDIS.command("KEYS", prefix + "*api*").toString())
                    .contains(":api:tb:86400000")
                    .doesNotContain("secret");
            assertThat(app.bean(RateLimiter.class)
                            .peek("api", Client.of("secret-key"))
                            .remaining())
                    .isEqualTo(5);
        }
    }

    @Test
    void applicationsOwnProxyManagerHoldsTheBuckets() {
        try (App app = App.start(
                List.of(Echo.class, OwnProxyManager.class),
                "ratelimit.store=proxy-manager",
                "ratelimit.redis.timeout=20s",
                "ratelimit.redis.key-prefix=" + prefix,
                "ratelimit.rules.api.path=/api/**",
                "ratelimit.rules.api.limit=2/d")) {
            assertThat(app.statuses(3, "/api/x")).containsExactly(200, 200, 429);
            assertThat((List<?>) REDIS.command("KEYS", "own:" + prefix + "*:api:*"))
                    .hasSize(1);
        }
    }

    private App start(String store, String limit, String... more) {
        String[] properties = {
            "ratelimit.store=" + store,
            "ratelimit.redis.url=" + REDIS.url(),
            "ratelimit.redis.timeout=20s",
            "ratelimit.redis.key-prefix=" + prefix,
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.client.unlisted=client",
            "ratelimit.rules.api.path=/api/**",
            "ratelimit.rules.api.limit=" + limit
        };
        return App.start(Echo.class, StringUtils.concatenateStringArrays(properties, more));
    }

    @Configuration(proxyBeanMethods = false)
    static class OwnProxyManager {

        @Bean
        RedisLink link() {
            return Links.to(REDIS);
        }

        @Bean
        ProxyManager<String> buckets(RedisLink link) {
            return Bucket4jRedisson.casBasedBuilder(((Redisson) link.client()).getCommandExecutor())
                    .build()
                    .withMapper(key -> "own:" + key);
        }
    }
}
