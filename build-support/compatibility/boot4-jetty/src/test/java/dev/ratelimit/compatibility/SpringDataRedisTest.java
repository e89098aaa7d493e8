package dev.ratelimit.compatibility;

import org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration;
import org.springframework.boot.data.redis.autoconfigure.DataRedisConnectionDetails;
import org.springframework.boot.ssl.SslBundle;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

class SpringDataRedisTest extends SpringDataRedisContract {

    @Override
    Class<?> springDataRedis() {
        return DataRedisAutoConfiguration.class;
    }

    @Override
    ApplicationContextRunner withServiceConnection(
            ApplicationContextRunner runner, int port, int database, String password, SslBundle tls) {
        return runner.withBean(DataRedisConnectionDetails.class, () -> new DataRedisConnectionDetails() {
            @Override
            public String getPassword() {
                return password;
            }

            @Override
            public SslBundle getSslBundle() {
                return tls;
            }

            @Override
            public Standalone getStandalone() {
                return Standalone.of("127.0.0.1", port, database);
            }
        });
    }
}
