package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static dev.ratelimit.testing.PostgresProcess.PASSWORD;
import static dev.ratelimit.testing.PostgresProcess.USER;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.testing.PostgresProcess;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.ds.PGSimpleDataSource;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.target.SingletonTargetSource;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.core.io.ClassPathResource;

/** Start-up on PostgreSQL: where the database is, who may do what in it, and what stands in front of it. */
@Tag("servers")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(OutputCaptureExtension.class)
class FindingPostgresTest {

    @AutoClose
    private final PostgresProcess postgres = PostgresProcess.start();

    @BeforeEach
    void empty() {
        postgres.sql("DROP SCHEMA IF EXISTS ratelimit CASCADE");
    }

    @AfterEach
    void logsNoPassword(CapturedOutput log) {
        assertThat(log.getAll()).doesNotContain(PASSWORD);
    }

    @Test
    void usesTheApplicationsProperties(CapturedOutput log) {
        plain("spring.datasource.url=" + postgres.url() + "?password=" + PASSWORD, "spring.datasource.username=" + USER)
                .run(FindingPostgresTest::assertExact);

        assertThat(log.getAll())
                .contains("shared through PostgreSQL at 127.0.0.1:" + postgres.port() + "/postgres, schema ratelimit");
    }

    @Test
    void readsTheSettingsOfADataSourceBeanAndTakesNoConnectionFromIt() {
        PGSimpleDataSource own = new PGSimpleDataSource() {
            @Override
            public Connection getConnection(String user, String password) {
                throw new AssertionError("The application's own");
            }
        };
        own.setUrl(postgres.url());
        own.setUser(USER);
        own.setPassword(PASSWORD);

        plain().withBean(DataSource.class, () ->
                        (DataSource) ProxyFactory.getProxy(DataSource.class, new SingletonTargetSource(own)))
                .run(FindingPostgresTest::assertExact);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            spring.datasource.url=jdbc:h2:mem:shop                               | Say where PostgreSQL is
            ratelimit.postgres.url=jdbc:postgresql://me:secret-password@db/shop  | is not a JDBC URL of PostgreSQL
            ratelimit.postgres.url=postgres://me:secret-password@db/shop         | is not a JDBC URL of PostgreSQL
            ratelimit.postgres.schema=a;b                                        | small letters
            ratelimit.postgres.timeout=0                                         | at least 1ms
            ratelimit.postgres.key-prefix=a{b                                    | ASCII letters
            """)
    void badSettingsStopStartUp(String setting, String advice) {
        plain(setting)
                .run(context -> assertThat(context)
                        .getFailure()
                        .rootCause()
                        .hasMessageContaining(advice)
                        .message()
                        .doesNotContain(PASSWORD));
    }

    @Test
    void autoNeverChoosesIt() {
        Plain.with("spring.datasource.url=" + postgres.url())
                .run(context -> assertThat(
                                context.getBean(Stores.class).backend().name())
                        .isEqualTo("memory"));
        Plain.with("ratelimit.postgres.url=" + postgres.url())
                .run(context ->
                        assertThat(context).getFailure().rootCause().hasMessageContaining("ratelimit.store=postgres"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ratelimit.postgres.password=not-the-secret-password | password is wrong
            ratelimit.postgres.password=                        | password is wrong or missing
            ratelimit.postgres.initialize-schema=false          | postgres/schema.sql
            """)
    void startsAllTheSameAndNamesTheCause(String setting, String cause) {
        connected(setting).run(context -> assertProblem(context, cause));
    }

    @Test
    void startsWithoutTheDatabaseAndJoinsItLater() {
        postgres.stop("fast");
        try {
            connected().run(context -> {
                assertProblem(context, "nothing accepts connections");
                postgres.restart();
                assertExact(context);
            });
        } finally {
            postgres.restart();
        }
    }

    @Test
    void aUserWhoMayNotCreateTheSchemaIsToldWhatToRunAndThatIsEnough() {
        postgres.sql("CREATE USER narrow PASSWORD '" + PASSWORD + "'");
        connected("ratelimit.postgres.username=narrow").run(context -> {
            String advice = assertProblem(context, "lacks a permission");
            String file = advice.replaceAll(".* run (\\S+) from .*", "$1");

            postgres.sql(
                    new ClassPathResource(file).getContentAsString(UTF_8) + advice.substring(advice.indexOf("GRANT")));

            assertExact(context);
        });
    }

    @Test
    void aSchemaThatTheUserOwnsNeedsNoOtherPrivilege() {
        postgres.sql("CREATE USER tenant PASSWORD '" + PASSWORD + "'; CREATE SCHEMA \"order\" AUTHORIZATION tenant");

        connected("ratelimit.postgres.username=tenant", "ratelimit.postgres.schema=order")
                .run(FindingPostgresTest::assertExact);
    }

    @Test
    void aSchemaThatWouldTakeTheApplicationsTablesIsNotCreated() {
        connected("ratelimit.postgres.schema=" + USER).run(context -> assertProblem(context, "search_path"));

        assertThat(postgres.sql("SELECT nspname FROM pg_namespace")).doesNotContain(USER);
    }

    @Test
    void aLaterVersionOfTheSchemaIsLeftAlone() {
        connected().run(FindingPostgresTest::assertExact);
        postgres.sql("UPDATE ratelimit.ratelimit_version SET version = 2");

        connected().run(context -> assertProblem(context, "version 2"));
    }

    @Test
    void instancesThatStartTogetherCreateTheSchemaOnceAndLeaveNoConnection() {
        int logged = postgres.log().length();
        String since = " AND backend_start > '" + postgres.sql("SELECT now()").get(0) + "'";

        Parallel.run(4, 4, i -> connected("ratelimit.postgres.key-prefix=p" + i).run(FindingPostgresTest::assertExact));

        assertThat(postgres.log().substring(logged)).doesNotContain("ERROR");
        eventually()
                .until(() ->
                        postgres.number("SELECT count(*) FROM pg_stat_activity WHERE usename = 'shop'" + since) == 0);
    }

    @Test
    void tablesThatAreDroppedComeBack() {
        connected().run(context -> {
            assertExact(context);
            empty();
            assertExact(context);
        });
    }

    @Test
    void worksThroughPgBouncerAndLeavesNothingInItsSessions() throws SQLException {
        String url = PostgresProcess.url(postgres.startPgBouncer(2));
        ApplicationContextRunner pooled = connected("ratelimit.postgres.url=" + url);
        Client client = Client.of("pooled");

        pooled.run(one -> pooled.run(two -> {
            assertExact(one);
            assertExact(two);
            List<RateLimiter> limiters = List.of(one.getBean(RateLimiter.class), two.getBean(RateLimiter.class));
            assertThat(Parallel.run(200, 8, i -> limiters.get(i % 2).tryAcquire("job", Client.of("many-" + i % 20))))
                    .noneMatch(Decision::degraded)
                    .filteredOn(Decision::allowed)
                    .hasSize(100);
            limiters.get(0).pause("job", client, Duration.ofHours(1));
            eventually().until(() -> limiters.get(1).peek("job", client).outcome() == Decision.Outcome.PAUSED);
            eventually().until(two.getBean(Stores.class).services().notices()::areArriving);
        }));

        try (Connection application = DriverManager.getConnection(url + "?prepareThreshold=0", USER, PASSWORD)) {
            for (int session = 0; session < 2; session++) {
                assertThat(application.createStatement().executeQuery("""
                        SELECT name FROM pg_settings WHERE source = 'session'
                          AND name NOT IN ('application_name', 'client_encoding', 'DateStyle', 'TimeZone', 'extra_float_digits')
                        UNION SELECT name FROM pg_prepared_statements
                        UNION SELECT locktype FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()""").next())
                        .isFalse();
            }
        }
    }

    private static ApplicationContextRunner plain(String... settings) {
        return Plain.with("ratelimit.store=postgres", "ratelimit.postgres.timeout=20s")
                .withPropertyValues(settings);
    }

    private ApplicationContextRunner connected(String... settings) {
        return plain(postgres.settings()).withPropertyValues(settings);
    }

    private static void assertExact(ApplicationContext context) {
        RateLimiter limiter = context.getBean(RateLimiter.class);
        eventually().untilAsserted(() -> {
            Client client = Client.of(Site.newClient());
            assertThat(Stream.generate(() -> limiter.tryAcquire("job", client).outcome())
                            .limit(6))
                    .containsOnly(Decision.Outcome.ALLOWED, Decision.Outcome.REFUSED)
                    .containsOnlyOnce(Decision.Outcome.REFUSED);
        });
    }

    private static String assertProblem(ApplicationContext context, String cause) {
        GuardedStore store = context.getBean(Stores.class).shared();
        eventually().untilAsserted(() -> assertThat(store.problem()).contains(cause));
        assertThat(Plain.acquire(context).outcome()).isEqualTo(Decision.Outcome.UNAVAILABLE);
        return store.problem();
    }
}
