package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.Wait;
import io.github.bucket4j.distributed.ExpirationAfterWriteStrategy;
import io.github.bucket4j.distributed.jdbc.PrimaryKeyMapper;
import io.github.bucket4j.postgresql.Bucket4jPostgreSQL;
import io.github.bucket4j.postgresql.PostgreSQLSelectForUpdateBasedProxyManager;
import jakarta.persistence.Entity;
import jakarta.persistence.Id;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.autoconfigure.ImportAutoConfiguration;
import org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.transaction.support.TransactionTemplate;
import org.springframework.util.ClassUtils;

@Tag("servers")
@ExtendWith(OutputCaptureExtension.class)
class PostgresTest {

    private static final Client ANN = Client.of("ann");

    @AutoClose
    private static final PostgresProcess POSTGRES = PostgresProcess.start();

    @Entity(name = "book")
    static class Book {
        @Id
        long id;
    }

    @EnableAutoConfiguration
    static class Shop {}

    @ImportAutoConfiguration({DataSourceAutoConfiguration.class, RateLimitAutoConfiguration.class})
    static class Plain {}

    /** As in docs/stores.md. */
    static class Recipe extends Plain {
        @Bean
        PostgreSQLSelectForUpdateBasedProxyManager<String> buckets(DataSource database) {
            return Bucket4jPostgreSQL.selectForUpdateBasedBuilder(database)
                    .primaryKeyMapper(PrimaryKeyMapper.STRING)
                    .expirationAfterWrite(
                            ExpirationAfterWriteStrategy.basedOnTimeForRefillingBucketUpToMax(Duration.ZERO))
                    .build();
        }
    }

    @Test
    void theApplicationsMigrationsPoolAndTransactionsAreLeftAlone() throws SQLException {
        assertThat(ClassUtils.isPresent("org.redisson.Redisson", null)).isFalse();
        // Flyway refuses to begin in a schema that is not empty. So the limiter goes first, and Liquibase elsewhere.
        POSTGRES.sql("CREATE SCHEMA authors AUTHORIZATION shop");
        try (ConfigurableApplicationContext first = run(Plain.class, "postgres", "10/month")) {
            assertThat(exactly(first)).isEqualTo(9);
        }

        try (ConfigurableApplicationContext shop = run(Shop.class, "postgres", "10/month")) {
            shop.getBean(TransactionTemplate.class).executeWithoutResult(transaction -> {
                assertThat(exactly(shop)).isEqualTo(8);
                transaction.setRollbackOnly();
            });
            HikariDataSource pool = shop.getBean(HikariDataSource.class);
            try (Connection one = pool.getConnection();
                    Connection two = pool.getConnection()) {
                assertThat(one).isNotSameAs(two);
                assertThat(pool.getHikariPoolMXBean().getIdleConnections()).isZero();
                assertThat(exactly(shop)).isEqualTo(7);
            }
        }
        assertThat(POSTGRES.sql("SELECT tablename FROM pg_tables WHERE schemaname IN ('public', 'authors')"))
                .contains("book", "author")
                .noneMatch(table -> table.contains("ratelimit"));
    }

    @Test
    void theRecipeForAProxyManagerWorksAndAMissingTableIsNamed(CapturedOutput log) {
        POSTGRES.sql("CREATE SCHEMA shop AUTHORIZATION shop");
        try (ConfigurableApplicationContext shop = run(Recipe.class, "proxy-manager", "10/d")) {
            Wait.until("the cause is logged", () -> log.getAll().contains("its table is missing"));

            POSTGRES.sql(
                    "SET ROLE shop; CREATE TABLE bucket (id varchar(255) PRIMARY KEY, state bytea, expires_at bigint)");

            assertThat(exactly(shop)).isEqualTo(9);
            Wait.until(
                    "the probe's bucket has been removed",
                    () -> shop.getBean(PostgreSQLSelectForUpdateBasedProxyManager.class)
                                    .removeExpired(1000)
                            > 0);
        } finally {
            POSTGRES.sql("DROP SCHEMA shop CASCADE");
        }
    }

    /** What is left after one more call. */
    private static long exactly(ConfigurableApplicationContext context) {
        RateLimiter limiter = context.getBean(RateLimiter.class);
        Wait.until("the store answers", () -> !limiter.peek("api", ANN).degraded());
        Decision decision = limiter.tryAcquire("api", ANN);
        assertThat(decision.degraded()).isFalse();
        return decision.remaining();
    }

    private static ConfigurableApplicationContext run(Class<?> application, String store, String limit) {
        return SpringApplication.run(
                application,
                Stream.of(
                                "spring.application.name=shop",
                                "spring.datasource.url=" + POSTGRES.url(),
                                "spring.datasource.username=" + PostgresProcess.USER,
                                "spring.datasource.hikari.password=" + PostgresProcess.PASSWORD,
                                "spring.datasource.hikari.maximum-pool-size=2",
                                "spring.jpa.hibernate.ddl-auto=validate",
                                "spring.liquibase.analytics-enabled=false",
                                "spring.liquibase.default-schema=authors",
                                "ratelimit.store=" + store,
                                "ratelimit.postgres.timeout=20s",
                                "ratelimit.redis.timeout=20s",
                                "ratelimit.rules.api.programmatic=true",
                                "ratelimit.rules.api.limit=" + limit)
                        .map(setting -> "--" + setting)
                        .toArray(String[]::new));
    }
}
