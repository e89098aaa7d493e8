package dev.ratelimit.operate;

import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.StoreProcess;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.util.stream.Stream;
import org.junit.jupiter.api.condition.DisabledIf;

/** Tests of instances that share a store. They run on Redis, and again on PostgreSQL in {@link OnPostgresTest}. */
interface OnAStore {

    /** For a test that looks into Redis or needs no store, and so has nothing to repeat on PostgreSQL. */
    @Retention(RetentionPolicy.RUNTIME)
    @DisabledIf("onPostgres")
    @interface RedisOnly {}

    default boolean onPostgres() {
        return false;
    }

    default StoreProcess startStore() {
        return onPostgres() ? PostgresProcess.start() : RedisProcess.start();
    }

    static String[] settings(StoreProcess store, String... more) {
        String[] patient = {"ratelimit.redis.timeout=10s", "ratelimit.postgres.timeout=10s"};
        return Stream.of(store.settings(), patient, more).flatMap(Stream::of).toArray(String[]::new);
    }
}
