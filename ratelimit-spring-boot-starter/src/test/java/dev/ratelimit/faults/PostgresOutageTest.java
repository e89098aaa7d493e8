package dev.ratelimit.faults;

import static dev.ratelimit.faults.Site.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.ratelimit.Client;
import dev.ratelimit.Decision;
import dev.ratelimit.internal.backend.Stores;
import dev.ratelimit.internal.store.layers.GuardedStore;
import dev.ratelimit.internal.store.layers.StoreState;
import dev.ratelimit.testing.PostgresProcess;
import dev.ratelimit.testing.Relay;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.util.StringUtils;

/** The faults of a PostgreSQL, each under traffic and at the default timeout. */
@Tag("servers")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@ExtendWith(OutputCaptureExtension.class)
class PostgresOutageTest {

    private static final String OURS = " FROM pg_stat_activity WHERE application_name = 'ratelimit'";

    // With a server that would rather not wait for its log, so that only the limiter's own care saves a month.
    private final PostgresProcess postgres =
            PostgresProcess.start("fsync=off", "max_connections=12", "synchronous_commit=off", "wal_writer_delay=10s");
    private final Relay relay = Relay.to(postgres.port());
    private Site site;

    @BeforeAll
    void start() {
        site = Site.start(StringUtils.concatenateStringArrays(PostgresProcess.settings(relay.port()), new String[] {
            "ratelimit.rules.month.programmatic=true",
            "ratelimit.rules.month.limit=100/month",
            "ratelimit.rules.month.on-store-failure=closed",
            "ratelimit.rules.login.programmatic=true",
            "ratelimit.rules.login.limit=1/day",
            "ratelimit.rules.login.ban=30d"
        }));
    }

    @BeforeEach
    void awaitHealth() {
        site.awaitExact();
    }

    @AfterEach
    void logsNoSecret(CapturedOutput log) {
        assertThat(log.getAll()).doesNotContain(PostgresProcess.PASSWORD, Site.CLIENT_PREFIX);
    }

    @AfterAll
    void stop() {
        try (postgres;
                relay) {
            site.close();
        }
    }

    @Test
    void survivesACrash() {
        lasting(postgres::kill, postgres::restart, "");
    }

    @Test
    void aCommittedMonthAndBanSurviveACrash() {
        Client guessing = Client.of(Site.newClient());
        String paying = eventually()
                .until(
                        Site::newClient,
                        id -> site.limiter()
                                .tryAcquire("month", Client.of(id), 7)
                                .allowed());
        postgres.restart();
        assertThat(site.remaining("month", paying)).isEqualTo(93);

        eventually().until(() -> site.limiter().tryAcquire("login", guessing), it -> !it.degraded() && !it.allowed());
        postgres.restart();
        Decision banned = eventually().until(() -> site.limiter().peek("login", guessing), it -> !it.degraded());
        assertThat(banned.retryAfter()).isGreaterThan(Duration.ofDays(29));
    }

    @Test
    void survivesARestartWithEveryCharge() {
        lasting(() -> postgres.stop("fast"), postgres::restart, "").assertNoHarmAndNothingUnchecked();
    }

    @Test
    void survivesAFreezeWithoutSendingAChargeAgain() {
        lasting(postgres::freeze, postgres::thaw, "no answer in time").assertNoHarmAndNothingUnchecked();
    }

    @Test
    void survivesRepliesThatNeverCome() {
        lasting(() -> relay.dropReplies(true), () -> relay.dropReplies(false), "no answer in time")
                .assertNoHarmAndNothingUnchecked();
    }

    @Test
    void survivesResetConnections() {
        try (Traffic traffic = Traffic.on(site)) {
            // So that the resets fall between a commit and its reply.
            relay.delay(Duration.ofMillis(20));
            for (int i = 0; i < 3; i++) {
                traffic.awaitMore();
                relay.resetConnections();
            }
            relay.delay(Duration.ZERO);
            site.awaitExact();
            traffic.assertNoHarmAndNothingUnchecked();
        }
    }

    @Test
    void survivesAStandbyBehindTheSameAddress() {
        lasting(postgres::restartAsStandby, () -> postgres.sql("SELECT pg_promote()"), "read-only")
                .assertNoHarmAndNothingUnchecked();
    }

    @Test
    void survivesAFullMaxConnectionsAndThenMakesDoWithOne() throws SQLException {
        List<Connection> others = new ArrayList<>();
        Runnable fill = () -> {
            // A superuser may take the connections that are reserved, and so stays ahead of the limiter.
            IntStream.range(0, 9)
                    .forEach(i -> others.add(eventually().ignoreExceptions().until(postgres::connect, it -> true)));
            eventually()
                    .ignoreExceptions()
                    .until(() -> others.get(0).createStatement().execute("SELECT pg_terminate_backend(pid)" + OURS));
        };
        try {
            lasting(
                    fill,
                    () -> others.forEach(it -> assertThatCode(it::close).doesNotThrowAnyException()),
                    "max_connections");

            postgres.sql("ALTER USER shop CONNECTION LIMIT 2; SELECT pg_terminate_backend(pid)" + OURS);
            site.awaitExact();
            eventually()
                    .until(() -> !site.statuses(30, "closed", Site.newClient()).contains(503));
        } finally {
            for (Connection other : others) {
                other.close();
            }
            postgres.sql("ALTER USER shop CONNECTION LIMIT -1");
        }
    }

    @Test
    void aMissingSynchronousStandbyDoesNotUseUpTheConnections() {
        String waiting = "SELECT pid" + OURS + " AND wait_event = 'SyncRep'";
        try {
            postgres.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'");
            postgres.sql("SELECT pg_reload_conf()");
            List<String> stuck = eventually()
                    .until(
                            () -> {
                                site.limiter().tryAcquire("month", Client.of(Site.newClient()));
                                return postgres.sql(waiting);
                            },
                            sessions -> !sessions.isEmpty());

            eventually().untilAsserted(() -> assertThat(postgres.sql(waiting)).doesNotContainAnyElementsOf(stuck));
        } finally {
            postgres.sql("ALTER SYSTEM RESET synchronous_standby_names");
            postgres.sql("SELECT pg_reload_conf()");
        }
    }

    /** Runs a fault under traffic until the application has named it, and then until limits are exact again. */
    private Traffic lasting(Runnable fault, Runnable repair, String problem) {
        GuardedStore store = site.app().bean(Stores.class).shared();
        try (Traffic traffic = Traffic.on(site)) {
            fault.run();
            try {
                eventually().untilAsserted(() -> {
                    assertThat(store.state()).isEqualTo(StoreState.DOWN);
                    assertThat(store.problem()).contains(problem);
                });
                assertThat(site.statuses(2, "closed", Site.newClient())).containsOnly(503);
                assertThat(site.statuses(Site.LIMIT + 1, "local", Site.newClient()))
                        .containsExactly(200, 200, 200, 200, 200, 429);
            } finally {
                repair.run();
            }
            site.awaitExact();
            traffic.assertNoHarm();
            return traffic;
        }
    }
}
