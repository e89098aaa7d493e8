package dev.ratelimit.operate;

import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.StoreProcess;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.TestInstance;

/** Tests that share two instances on one store. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class TwoInstances implements OnAStore {

    private final String[] configuration;
    StoreProcess store;
    // Null on PostgreSQL.
    RedisProcess redis;
    Instance first;
    Instance second;

    TwoInstances(String... configuration) {
        this.configuration = configuration;
    }

    @BeforeAll
    void start() {
        store = startStore();
        redis = store instanceof RedisProcess it ? it : null;
        first = Instance.on(store, configuration);
        second = Instance.on(store, configuration);
    }

    @AfterAll
    void stop() {
        first.close();
        second.close();
        store.close();
    }
}
