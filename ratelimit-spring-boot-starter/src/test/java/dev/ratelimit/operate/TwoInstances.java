package dev.ratelimit.operate;

import dev.ratelimit.testing.RedisProcess;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Tests that share two instances on one Redis. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class TwoInstances {

    private final String[] configuration;
    RedisProcess redis;
    Instance first;
    Instance second;

    TwoInstances(String... configuration) {
        this.configuration = configuration;
    }

    @BeforeAll
    void start() {
        redis = RedisProcess.start();
        first = Instance.on(redis, configuration);
        second = Instance.on(redis, configuration);
    }

    @AfterAll
    void stop() {
        first.close();
        second.close();
        redis.close();
    }
}
