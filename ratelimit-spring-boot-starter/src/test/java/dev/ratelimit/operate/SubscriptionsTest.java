package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.RULES;
import static dev.ratelimit.operate.Instance.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.Reply;
import dev.ratelimit.internal.subscription.Database;
import dev.ratelimit.testing.StoreProcess;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.ZonedDateTime;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Plans from the application's database: on one instance in memory, and on two that share a store. */
@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SubscriptionsTest implements OnAStore {

    private static volatile Database database;
    private static final String[] CONFIGURATION = {
        "ratelimit.plans.free=2/d",
        "ratelimit.plans.paid=5/d",
        "ratelimit.plans.gold=9/d",
        "ratelimit.client.unlisted=anonymous",
        "ratelimit.client.lookup-cache=1h",
        "ratelimit.client.members.gold=listed-memory,listed-shared",
        "ratelimit.rules.api.path=/api",
        "ratelimit.rules.edited.path=/edited",
        "ratelimit.rules.report.key=client",
        "ratelimit.rules.monthly.path=/monthly",
        "ratelimit.rules.monthly.limit=100/month",
        "ratelimit.rules.everyone.path=/everyone",
        "ratelimit.rules.everyone.key=global",
        "ratelimit.rules.everyone.limit=70/d"
    };

    private StoreProcess server;
    private Instance alone;
    private Instance first;
    private Instance second;

    static class Accounts {
        @RateLimited(value = "accounts", limit = "1000/s")
        public void connect() {}
    }

    @RestController
    @Import(Accounts.class)
    static class Beans {
        /** It needs the limiter and a limited bean, as one that the limiter needed at once could not. */
        @Bean
        SubscriptionLookup subscriptions(Accounts accounts, RateLimiter limiter) {
            return id -> {
                accounts.connect();
                limiter.peek("api", Client.of(id));
                return database.find(id);
            };
        }

        @GetMapping("/report")
        @RateLimited("report")
        public String report() {
            return "ok";
        }
    }

    @BeforeAll
    void start() {
        database = new Database();
        server = startStore();
        String[] shared = OnAStore.settings(server, CONFIGURATION);
        alone = Instance.with(Beans.class, CONFIGURATION);
        first = Instance.with(Beans.class, shared);
        second = Instance.with(Beans.class, shared);
    }

    @AfterAll
    void stop() {
        List.of(alone, first, second).forEach(Instance::close);
        server.close();
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "shared"})
    void requestsMethodsTheBeanAndTheActuatorGetOneAnswer(String store) {
        Instance app = on(store);
        String id = customer("ann-" + store, Subscription.of("paid"));

        assertThat(app.calls(2, "/api", id)).containsOnly(200);
        assertThat(limit(app.call("/report", id))).isEqualTo(5);
        assertThat(limiter(app).tryAcquire("api", Client.of(id, "gold")).remaining())
                .isEqualTo(2);
        for (String name : List.of(id, app.read(CLIENTS + "?client=" + id, "/handle"))) {
            assertThat(app.read(CLIENTS + "?client=" + name, "/plan")).isEqualTo("paid");
            assertThat(app.read(CLIENTS + "?client=" + name, "/rules/api/remaining"))
                    .isEqualTo("2");
        }
        assertThat(database.queriesFor(id)).isEqualTo(1);
    }

    @Test
    void theActuatorLooksUpACustomerWhoHasNotCalledThisInstance() {
        String id = customer("elsewhere", Subscription.of("paid"));
        assertThat(first.call("/api", id).remaining()).isEqualTo(4);
        assertThat(second.read(CLIENTS + "?client=" + id, "/rules/api/remaining"))
                .isEqualTo("4");
    }

    @Test
    void anIdThatIsNotFoundCountsByAddress() {
        assertThat(List.of("made-up-1", "made-up-2", "made-up-3").stream()
                        .map(id -> alone.call("/api", id).status()))
                .containsExactly(200, 200, 429);
        assertThat(alone.calls(3, "/api", customer("real", Subscription.of("free"))))
                .containsExactly(200, 200, 429);
    }

    @Test
    void aRefreshReachesTheOtherInstanceAndWhatWasSpentStaysSpent() {
        String id = customer("upgrader", Subscription.of("free"));
        assertThat(first.call("/api", id).status()).isEqualTo(200);
        assertThat(second.calls(2, "/api", id)).containsExactly(200, 429);

        database.put(id, "paid");
        limiter(first).refresh(Client.of(id));

        assertThat(first.call("/api", id).remaining()).isEqualTo(2);
        eventually(() ->
                assertThat(second.read(CLIENTS + "?client=" + id, "/plan")).isEqualTo("paid"));
        assertThat(second.calls(3, "/api", id)).containsExactly(200, 200, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "shared"})
    void anOwnLimitAppliesUnderItsRuleAndCanBeReset(String store) {
        Instance app = on(store);
        String id = customer(
                "own-" + store, Subscription.of("paid").withLimit("API", "3/2d").withLimit("report", null));

        assertThat(app.calls(4, "/api", id)).containsExactly(200, 200, 200, 429);
        assertThat(limit(app.call("/report", id))).isEqualTo(5);
        limiter(app).reset("api", Client.of(id));
        assertThat(app.calls(4, "/api", id)).containsExactly(200, 200, 200, 429);
        Instance.ok(app.delete(CLIENTS + "?client=" + id));
        assertThat(app.call("/api", id).remaining()).isEqualTo(2);
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "shared"})
    void resetAllForgetsTheAnswersOnEveryInstance(String store) {
        Instance app = on(store);
        Instance other = store.equals("shared") ? (app == first ? second : first) : app;
        String id = customer("reset-" + store, Subscription.of("free"));
        assertThat(List.of(limit(app.call("/api", id)), limit(other.call("/api", id))))
                .containsOnly(2L);

        database.put(id, "paid");
        limiter(app).resetAll();

        assertThat(limit(app.call("/api", id))).isEqualTo(5);
        eventually(
                () -> assertThat(other.read(CLIENTS + "?client=" + id, "/plan")).isEqualTo("paid"));
    }

    @Test
    void anOwnLimitFollowsALiveChangeOfItsRule() {
        String id = customer("follower", Subscription.of("paid").withLimit("edited", "1/d"));
        assertThat(alone.calls(2, "/edited", id)).containsExactly(200, 429);
        alone.change(RULES + "edited", "{'algorithm':'sliding-log'}");
        assertThat(alone.calls(2, "/edited", id)).containsExactly(200, 429);
    }

    @ParameterizedTest
    @ValueSource(strings = {"memory", "shared"})
    void monthsBeginOnTheCustomersOwnDayWhateverTheirPlan(String store) {
        ZonedDateTime renewal = Instant.now().atZone(ZoneOffset.UTC).plusDays(3);
        String id = customer(
                "listed-" + store,
                Subscription.of("paid")
                        .withLimit("monthly", "7/month")
                        .renewingFrom(renewal.minusYears(4).toInstant()));

        Reply reply = on(store).call("/monthly", id);

        assertThat(limit(reply)).isEqualTo(100);
        assertThat(reply.number("X-RateLimit-Reset"))
                .isBetween(renewal.toEpochSecond() - 2, renewal.toEpochSecond() + 30);
        assertThat(limit(on(store).call("/api", id))).isEqualTo(9);
    }

    @Test
    void anAssignmentSetsTheSubscriptionAside() {
        String id = customer("demoted", Subscription.of("paid").withLimit("api", "50/d"));
        alone.change(CLIENTS, "{'client':'demoted','plan':'free'}");
        assertThat(limit(alone.call("/api", id))).isEqualTo(2);
        Instance.ok(alone.delete(CLIENTS + "?client=demoted&what=plan"));
        assertThat(limit(alone.call("/api", id))).isEqualTo(50);
    }

    @Test
    void badRowsAreLoggedOnceWithoutTheIdAndThePlanApplies(CapturedOutput log) {
        for (String id : List.of("secret-one", "secret-two")) {
            customer(
                    id,
                    Subscription.of("paid")
                            .withLimit("api", "lots")
                            .withLimit("serach", "1/s")
                            .withLimit("everyone", "1/d"));
            assertThat(alone.calls(6, "/api", id)).containsExactly(200, 200, 200, 200, 200, 429);
            assertThat(limit(alone.call("/everyone", id))).isEqualTo(70);
            String stray = customer(id + "-stray", Subscription.of("platinum"));
            assertThat(alone.calls(3, "/api", stray)).containsExactly(200, 200, 429);
        }
        assertThat(log.getOut())
                .containsOnlyOnce("'lots'")
                .containsOnlyOnce("'serach'")
                .containsOnlyOnce("'everyone'")
                .containsOnlyOnce("'platinum'")
                .doesNotContain("secret-");
    }

    @Test
    void aCustomerKeepsTheirPlanWhileTheDatabaseIsDown(CapturedOutput log) {
        String id = customer("secret-loyal", Subscription.of("paid"));
        assertThat(limit(first.call("/api", id))).isEqualTo(5);
        database.down = true;
        try {
            limiter(first).refresh(Client.of(id));
            assertThat(limit(first.call("/api", id))).isEqualTo(5);
            assertThat(limit(first.call("/api", "secret-newcomer"))).isEqualTo(2);
        } finally {
            database.down = false;
        }
        assertThat(log.getOut())
                .containsOnlyOnce("The SubscriptionLookup threw")
                .doesNotContain("secret-");
    }

    private Instance on(String store) {
        return store.equals("memory") ? alone : first;
    }

    private static String customer(String id, Subscription subscription) {
        database.accounts.put(id, subscription);
        return id;
    }

    private static RateLimiter limiter(Instance instance) {
        return instance.app().bean(RateLimiter.class);
    }

    private static long limit(Reply reply) {
        return reply.number("X-RateLimit-Limit");
    }
}
