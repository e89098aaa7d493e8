package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.Test;
import org.redisson.Redisson;
import org.redisson.api.RedissonClient;
import org.redisson.config.Config;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.assertj.AssertableApplicationContext;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

class OldRedissonTest {

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
            .withPropertyValues("ratelimit.rules.job.limit=1/h", "ratelimit.rules.job.programmatic=true");

    @Test
    void startUpRefusesToMakeAClient() {
        try (RedisProcess redis = RedisProcess.stopped()) {
            runner.withPropertyValues("ratelimit.redis.url=" + redis.url()).run(OldRedissonTest::assertRefused);
        }
    }

    @Test
    void startUpRefusesTheApplicationsClient() {
        try (RedisProcess redis = RedisProcess.start()) {
            Config config = new Config();
            config.useSingleServer().setAddress(redis.url());
            runner.withBean(
                            RedissonClient.class,
                            () -> Redisson.create(config),
                            bean -> bean.setDestroyMethodName("shutdown"))
                    .run(OldRedissonTest::assertRefused);
        }
    }

    @Test
    void memoryStoreStillLimits() {
        runner.run(context -> {
            RateLimiter limiter = context.getBean(RateLimiter.class);

            assertThat(limiter.tryAcquire("job", Client.of("ann")).allowed()).isTrue();
            assertThat(limiter.tryAcquire("job", Client.of("ann")).allowed()).isFalse();
        });
    }

    private static void assertRefused(AssertableApplicationContext context) {
        assertThat(context).getFailure().rootCause().hasMessageContainingAll("Redisson 3.52.0", "4.8 or later");
    }
}
