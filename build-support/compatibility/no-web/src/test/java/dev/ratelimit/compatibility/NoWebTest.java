package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.testing.RedisProcess;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.ClassUtils;

class NoWebTest {

    @EnableAutoConfiguration
    static class Mailer {

        @RateLimited(value = "mail", limit = "2/h", key = "#account")
        void send(String account) {}
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "jakarta.servlet.Filter",
                "org.springframework.http.HttpStatus",
                "org.springframework.security.core.Authentication",
                "org.springframework.boot.actuate.endpoint.annotation.Endpoint",
                "org.springframework.boot.health.contributor.Health",
                "org.springframework.data.redis.core.RedisTemplate",
                "io.micrometer.core.instrument.MeterRegistry",
                "org.aspectj.lang.annotation.Aspect",
                "com.fasterxml.jackson.annotation.JsonInclude",
                "com.fasterxml.jackson.core.JsonFactory",
                "tools.jackson.core.JsonParser",
                "com.google.gson.Gson",
                "com.github.benmanes.caffeine.cache.Caffeine",
                "javax.cache.Caching",
                "reactor.core.publisher.Mono",
                "org.reactivestreams.Publisher",
                "io.reactivex.rxjava3.core.Flowable",
                "jodd.bean.BeanUtil"
            })
    void starterDoesNotBringIn(String type) {
        assertThat(ClassUtils.isPresent(type, null)).isFalse();
    }

    @Test
    void annotationAndLimiterShareBucketsInMemory() {
        assertLimited();
    }

    @ParameterizedTest
    @ValueSource(strings = {"redis", "proxy-manager"})
    void annotationAndLimiterShareBucketsInRedis(String store) {
        try (RedisProcess redis = RedisProcess.start()) {
            assertLimited(
                    "--ratelimit.store=" + store,
                    "--ratelimit.redis.url=" + redis.url(),
                    "--ratelimit.redis.timeout=10s");

            assertThat(redis.command("KEYS", "*:mail:*")).asString().contains("mail");
        }
    }

    @Test
    void newerBucket4jStillReplacesAValueThatIsNotABucket() {
        try (RedisProcess redis = RedisProcess.start();
                ConfigurableApplicationContext context = SpringApplication.run(
                        Mailer.class,
                        "--ratelimit.store=proxy-manager",
                        "--ratelimit.redis.url=" + redis.url(),
                        "--ratelimit.redis.timeout=10s")) {
            context.getBean(Mailer.class).send("ann");
            String key = ((List<?>) redis.command("KEYS", "*:mail:*")).get(0).toString();
            redis.command("SET", key, "x");

            context.getBean(Mailer.class).send("ann");

            assertThat(redis.bytes(key)).hasSize(107);
        }
    }

    private static void assertLimited(String... arguments) {
        try (ConfigurableApplicationContext context = SpringApplication.run(Mailer.class, arguments)) {
            Mailer mailer = context.getBean(Mailer.class);
            RateLimiter limiter = context.getBean(RateLimiter.class);

            mailer.send("ann");
            assertThat(limiter.tryAcquire("mail", Client.of("ann")).allowed()).isTrue();

            assertThatExceptionOfType(RateLimitExceededException.class).isThrownBy(() -> mailer.send("ann"));
            assertThat(limiter.peek("mail", Client.of("bob")).remaining()).isEqualTo(2);
        }
    }
}
