package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.internal.actuate.StoreStatus;
import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.redisson.api.RedissonClient;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.data.redis.connection.lettuce.LettuceConnectionFactory;
import org.springframework.data.redis.core.StringRedisTemplate;

/** The starter beside Spring Data Redis, whose Boot classes have other names on each line. */
abstract class SpringDataRedisContract {

    private static final int DATABASE = 3;

    private final ApplicationContextRunner runner = new ApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class, springDataRedis()))
            .withPropertyValues(
                    "ratelimit.redis.timeout=10s",
                    "ratelimit.rules.job.limit=1/h",
                    "ratelimit.rules.job.programmatic=true");

    abstract Class<?> springDataRedis();

    /** Adds the bean that Testcontainers and Docker Compose support would. */
    abstract ApplicationContextRunner withServiceConnection(
            ApplicationContextRunner runner, int port, int database, String password, SslBundle tls);

    @Test
    void withNothingConfiguredBucketsStayInMemory() {
        runner.run(context -> {
            assertThat(context).hasSingleBean(StringRedisTemplate.class);
            assertThat(context.getBean(StoreStatus.class).type()).isEqualTo("memory");
        });
    }

    @Test
    void propertiesLeadBothToTheSameDatabase() {
        try (RedisProcess redis = RedisProcess.start("--requirepass", "secret")) {
            runner.withPropertyValues(
                            "spring.data.redis.host=127.0.0.1",
                            "spring.data.redis.port=" + redis.port(),
                            "spring.data.redis.database=" + DATABASE,
                            "spring.data.redis.password=secret")
                    .run(context -> assertSharedWithSpringData(context, redis));
        }
    }

    @Test
    void serviceConnectionBeatsTheProperties() {
        try (RedisProcess redis = RedisProcess.start("--requirepass", "secret");
                RedisProcess stopped = RedisProcess.stopped()) {
            withServiceConnection(runner, redis.port(), DATABASE, "secret", null)
                    .withPropertyValues("spring.data.redis.url=" + stopped.url())
                    .run(context -> assertSharedWithSpringData(context, redis));
        }
    }

    @Test
    @ExtendWith(OutputCaptureExtension.class)
    void serviceConnectionsBundleTurnsOnTls(CapturedOutput output) {
        try (RedisProcess stopped = RedisProcess.stopped()) {
            withServiceConnection(runner, stopped.port(), DATABASE, "secret", SslBundle.systemDefault())
                    .run(context -> assertThat(output).contains("shared through rediss://" + stopped.address()));
        }
    }

    private static void assertSharedWithSpringData(ApplicationContext context, RedisProcess redis) {
        RateLimiter limiter = context.getBean(RateLimiter.class);

        assertThat(limiter.tryAcquire("job", Client.of("ann")).allowed()).isTrue();
        assertThat(limiter.tryAcquire("job", Client.of("ann")).allowed()).isFalse();
        assertThat(redis.info("db" + DATABASE)).startsWith("keys=");
        StringRedisTemplate template = context.getBean(StringRedisTemplate.class);
        assertThat(template.keys("*:job:*")).hasSize(1);
        assertThat(template.getConnectionFactory()).isInstanceOf(LettuceConnectionFactory.class);
        assertThat(context.getBeanNamesForType(RedissonClient.class)).isEmpty();
    }
}
