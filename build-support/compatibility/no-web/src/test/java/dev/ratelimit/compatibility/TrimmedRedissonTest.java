package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;

/** The starter brings Redisson without most of its dependencies. What the manual describes needs none of them. */
class TrimmedRedissonTest {

    @EnableAutoConfiguration
    static class Plain {}

    @EnableAutoConfiguration
    static class WithOwnClient {
        @Bean(destroyMethod = "shutdown")
        RedissonClient redisson(@Value("${url}") String url) {
            Config config = new Config();
            config.useSingleServer().setAddress(url);
            return Redisson.create(config);
        }
    }

    @Test
    void anApplicationCanStillMakeItsOwnClient() {
        try (RedisProcess redis = RedisProcess.start();
                ConfigurableApplicationContext context = run(WithOwnClient.class, "--url=" + redis.url())) {
            assertLimitedByRedis(context);
            RedissonClient redisson = context.getBean(RedissonClient.class);
            redisson.getMap("stock").put("books", 7);
            assertThat(redisson.getMap("stock").get("books")).isEqualTo(7);
            assertThat(redisson.getLock("order").tryLock()).isTrue();
        }
    }

    @Test
    void limitsOnACluster() {
        try (RedisCluster cluster = RedisCluster.start();
                ConfigurableApplicationContext context =
                        run(Plain.class, "--spring.data.redis.cluster.nodes=" + cluster.nodes())) {
            assertLimitedByRedis(context);
        }
    }

    private static ConfigurableApplicationContext run(Class<?> application, String redis) {
        return SpringApplication.run(
                application,
                redis,
                "--ratelimit.redis.timeout=20s",
                "--ratelimit.rules.mail.programmatic=true",
                "--ratelimit.rules.mail.limit=1/h",
                "--ratelimit.rules.mail.on-store-failure=closed");
    }

    private static void assertLimitedByRedis(ConfigurableApplicationContext context) {
        RateLimiter limiter = context.getBean(RateLimiter.class);
        assertThat(limiter.tryAcquire("mail", Client.of("ann")).outcome()).isEqualTo(Decision.Outcome.ALLOWED);
        assertThat(limiter.tryAcquire("mail", Client.of("ann")).outcome()).isEqualTo(Decision.Outcome.REFUSED);
        limiter.resetAll();
        assertThat(limiter.tryAcquire("mail", Client.of("ann")).outcome()).isEqualTo(Decision.Outcome.ALLOWED);
    }
}
