package dev.ratelimit.compatibility;

import org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration;
import org.springframework.boot.autoconfigure.data.redis.RedisConnectionDetails;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

class SpringDataRedisTest extends SpringDataRedisContract {

    @Override
    Class<?> springDataRedis() {
        return RedisAutoConfiguration.class;
    }

    @Override
    ApplicationContextRunner withServiceConnection(
            ApplicationContextRunner runner, int port, int database, String password, SslBundle tls) {
        return runner.withBean(RedisConnectionDetails.class, () -> new RedisConnectionDetails() {
            @Override
            public String getPassword() {
                return password;
            }

            @Override
            public Standalone getStandalone() {
                return Standalone.of("127.0.0.1", port, database, tls);
            }
        });
    }
}
