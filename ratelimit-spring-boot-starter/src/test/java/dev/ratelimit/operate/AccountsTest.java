package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static dev.ratelimit.operate.Instance.assertError;
import static dev.ratelimit.operate.Instance.eventually;
import static dev.ratelimit.operate.Instance.ok;
import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Client;
import dev.ratelimit.Decision.Outcome;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.testing.RedisCluster;
import dev.ratelimit.testing.RedisProcess;
import dev.ratelimit.testing.StoreProcess;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.event.EventListener;
import org.springframework.util.StringUtils;
import tools.jackson.databind.JsonNode;

/** An organisation with several users, on instances that share one store. */
@Tag("servers")
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class AccountsTest implements OnAStore {

    private static final Map<String, Subscription> DATABASE = new ConcurrentHashMap<>();
    private static final List<QuotaThresholdEvent> EVENTS = new CopyOnWriteArrayList<>();
    private static final Set<String> UNREADABLE = ConcurrentHashMap.newKeySet();
    private static final Map<String, CompletableFuture<Void>> SLOW = new ConcurrentHashMap<>();
    private static final String API = "/api/a";

    private StoreProcess store;
    private Instance first;
    private Instance second;

    @Configuration(proxyBeanMethods = false)
    static class Shop {

        @Bean
        SubscriptionLookup subscriptions() {
            return id -> {
                SLOW.getOrDefault(id, CompletableFuture.completedFuture(null)).join();
                if (UNREADABLE.contains(id)) {
                    throw new IllegalStateException("The database is away");
                }
                return Optional.ofNullable(DATABASE.get(id));
            };
        }

        @EventListener
        void warn(QuotaThresholdEvent event) {
            EVENTS.add(event);
        }
    }

    @BeforeAll
    void start() {
        DATABASE.clear();
        EVENTS.clear();
        UNREADABLE.clear();
        SLOW.clear();
        store = startStore();
        first = instance(OnAStore.settings(store));
        second = instance(OnAStore.settings(store));
    }

    @AfterAll
    void stop() {
        first.close();
        second.close();
        store.close();
    }

    @Test
    void colleaguesShareAMonthAndAreWarnedOnceAndUpgradeTogether() {
        enrol("acme", Subscription.of("trial"), "ann", "bob");
        assertThat(first.calls(3, API, "ann")).containsOnly(200);
        assertThat(second.calls(3, API, "bob")).containsExactly(200, 200, 429);
        assertThat(first.call(API, "bob").status()).isEqualTo(429);
        eventually(() -> assertThat(EVENTS)
                .filteredOn(event -> event.client().orElseThrow().id().equals("acme"))
                .extracting(QuotaThresholdEvent::share)
                .containsExactly(0.8));

        enrol("acme", Subscription.of("pro"), "ann", "bob");
        limiter(first).refreshAccount("acme");

        assertThat(first.call(API, "ann").status()).isEqualTo(200);
        eventually(() -> assertThat(second.call(API, "bob").status()).isEqualTo(200));
        assertThat(second.call("/usage", "bob").body())
                .containsPattern("\"org\",\"limit\":\"100/month\",\"used\":7,[^}]*\"scope\":\"account\"")
                .containsPattern("\"user\",\"limit\":\"4/d\",\"used\":3,\"remaining\":1,\"reset\":\\d+}");
    }

    @Test
    void aRefusalAtEitherLevelChargesNeitherOnASingleRedisAndOnACluster() {
        refusalsChargeNeither(first);
        if (onPostgres()) {
            return;
        }
        try (RedisCluster cluster = RedisCluster.start();
                Instance clustered =
                        instance("spring.data.redis.cluster.nodes=" + cluster.nodes(), "ratelimit.redis.timeout=10s")) {
            refusalsChargeNeither(clustered);
        }
    }

    @Test
    @RedisOnly
    void bothLevelsCostOneRoundTrip() {
        enrol("pied", Subscription.of("pro"), "ray");
        first.call(API, "ray");
        long before = ((RedisProcess) store).calls("mget");
        assertThat(first.calls(3, API, "ray")).containsOnly(200);
        assertThat(((RedisProcess) store).calls("mget") - before).isEqualTo(3);
    }

    @Test
    void aUserWhomTheLookupDoesNotKnowKeepsToTheAccountsRenewalDate() {
        DATABASE.put("sam", Subscription.of("trial").renewingFrom(Instant.now().minus(Duration.ofDays(10))));
        first.change(CLIENTS, "{'client':'tom','plan':'trial'}");
        first.change(CLIENTS, "{'account':'oscorp','plan':'trial'}");
        first.app().get(API, "X-API-Key", "sam", "X-Org", "oscorp");
        first.app().get(API, "X-API-Key", "sam", "X-Org", "oscorp");
        List<String> usage = Stream.of("sam", "tom")
                .map(user -> first.app()
                        .get("/usage", "X-API-Key", user, "X-Org", "oscorp")
                        .json()
                        .at("/limits/0/reset")
                        .asString())
                .toList();
        assertThat(usage.get(1)).isNotEmpty().isEqualTo(usage.get(0));
        assertThat(first.app().statuses(4, API, "X-API-Key", "tom", "X-Org", "oscorp"))
                .containsExactly(200, 200, 200, 429);
    }

    @Test
    void anAccountIsNotTheClientOfTheSameId() {
        enrol("42", Subscription.of("trial"), "eve");
        DATABASE.put("42", Subscription.of("trial"));
        first.calls(3, API, "eve");
        first.calls(1, API, "42");
        assertThat(List.of(used(first, "eve", "org"), used(first, "42", "org"))).containsExactly(3L, 1L);
    }

    @Test
    void ownLimitAndRenewalDateAreTheAccountsAlsoForAnOperatorElsewhere() {
        Instant renewal = Instant.now().minus(Duration.ofDays(10));
        enrol("globex", Subscription.of("trial").withLimit("org", "3/month").renewingFrom(renewal), "fay", "gus");
        first.calls(2, API, "fay");
        assertThat(first.calls(2, API, "gus")).containsExactly(200, 429);

        eventually(() -> {
            JsonNode org = second.read(CLIENTS + "?account=globex").at("/rules/org");
            assertThat(org.path("limit").asString()).isEqualTo("3/month");
            assertThat(org.path("remaining").asLong()).isZero();
            assertThat(Duration.ofSeconds(org.path("retryAfterSeconds").asLong())
                            .toDays())
                    .isBetween(17L, 21L);
        });
    }

    @Test
    void anOperatorBansAssignsAndResetsAnAccount() {
        enrol("initech", Subscription.of("trial"), "hal", "ivy");
        first.calls(2, API, "hal");
        String handle = first.change(CLIENTS, "{'account':'initech','banFor':'1h'}")
                .path("handle")
                .asString();
        assertThat(first.call(API, "ivy").status()).isEqualTo(429);
        assertThat(limiter(first).tryAcquire("user", Client.of("hal")).outcome())
                .isEqualTo(Outcome.BANNED);
        assertThat(first.read(CLIENTS + "?client=ivy", "/account/handle")).isEqualTo(handle);
        assertThat(first.read(CLIENTS + "?client=" + handle).path("rules").propertyNames())
                .containsExactlyInAnyOrder("org", "perk");
        ok(first.delete(CLIENTS + "?account=initech&what=ban"));

        first.change(CLIENTS, "{'client':'hal','plan':'pro'}");
        assertThat(limiter(first).peek("org", Client.of("hal")).limit()).isEqualTo(5);
        first.change(CLIENTS, "{'account':'initech','plan':'pro'}");
        assertThat(limiter(first).peek("org", Client.of("ivy")).limit()).isEqualTo(100);

        ok(first.delete(CLIENTS + "?client=hal"));
        assertThat(List.of(used(first, "hal", "user"), used(first, "hal", "org")))
                .containsExactly(0L, 2L);
        ok(first.delete(CLIENTS + "?account=initech"));
        assertThat(used(first, "ivy", "org")).isZero();
        assertError(first.post(CLIENTS, "{'account':'initech','client':'hal','plan':'pro'}"), 400, "'account'");
    }

    @Test
    void aNewInstanceKnowsTheAccountAndItsRefreshAndCountsWithoutTheDatabase() {
        enrol("hooli", Subscription.of("trial"), "jan", "kim", "lee");
        enrol("umbrella", Subscription.of("trial").withLimit("org", "2/month"), "max");
        first.calls(3, API, "jan");
        first.calls(1, API, "kim");
        first.calls(1, API, "lee");
        first.calls(1, API, "max");
        enrol("hooli", Subscription.of("pro"), "jan", "kim", "lee");
        limiter(first).refreshAccount("hooli");
        // The account's shared answer is then newer than the refresh, and those of her colleagues are not.
        first.calls(1, API, "jan");
        UNREADABLE.addAll(List.of("lee", "max"));

        try (Instance cold = instance(OnAStore.settings(store))) {
            assertThat(cold.calls(2, API, "max")).containsExactly(200, 429);
            assertThat(cold.call(API, "kim").status()).isEqualTo(200);
            assertThat(cold.call(API, "lee").status()).isEqualTo(200);
        }
        assertThat(used(first, "jan", "org")).isEqualTo(8);
    }

    @Test
    void aProxyNamesTheAccountUnlessTheLookupDoes() {
        DATABASE.put("ned", Subscription.of("trial").withLimit("org", "2/month"));
        DATABASE.put("oli", Subscription.of("trial").withLimit("org", "2/month"));
        enrol("stark", Subscription.of("trial"), "pam");
        assertThat(Stream.of("ned", "oli", "pam", "ned").map(user -> inWayne(user)))
                .containsExactly(200, 200, 200, 429);
        assertThat(used(first, "pam", "org")).isEqualTo(1);

        DATABASE.put("ned", Subscription.of("pro"));
        limiter(second).refreshAccount("wayne");
        eventually(() -> assertThat(inWayne("ned")).isEqualTo(200));
    }

    @Test
    void aPlanInAConditionIsTheAccountsAndColleaguesReserveFromOneBudget() {
        enrol("wonka", Subscription.of("pro"), "uma", "vic");
        first.change(CLIENTS, "{'client':'vic','plan':'trial'}");

        try (Reservation tokens = limiter(first).reserve(Client.of("uma"), 40, "perk")) {
            tokens.add(30);
        }

        assertThat(limiter(first).tryAcquire("perk", Client.of("vic"), 5).remaining())
                .isEqualTo(15);
    }

    @Test
    void aNewInstanceChargesTheAccountWhileItsLookupHangs() {
        enrol("cyberdyne", Subscription.of("pro"), "wes");
        first.calls(1, API, "wes");
        limiter(first).refreshAccount("cyberdyne");
        CompletableFuture<Void> database = new CompletableFuture<>();
        SLOW.put("wes", database);
        try (Instance cold = instance(OnAStore.settings(store))) {
            assertThat(cold.calls(2, API, "wes")).containsOnly(200);
            database.complete(null);
        }

        eventually(() -> assertThat(used(first, "wes", "org")).isEqualTo(3));
    }

    private int inWayne(String user) {
        return first.app().get(API, "X-API-Key", user, "X-Org", "wayne").status();
    }

    private static void refusalsChargeNeither(Instance instance) {
        enrol("vandelay", Subscription.of("trial"), "cat", "dan");
        assertThat(Parallel.run(40, 8, i -> instance.call(API, "cat").status()))
                .filteredOn(status -> status == 200)
                .hasSize(4);
        assertThat(instance.calls(3, API, "dan")).containsExactly(200, 429, 429);
        assertThat(List.of(used(instance, "cat", "user"), used(instance, "dan", "user"), used(instance, "dan", "org")))
                .containsExactly(4L, 1L, 5L);
    }

    private static void enrol(String account, Subscription terms, String... users) {
        Stream.of(users).forEach(user -> DATABASE.put(user, terms.inAccount(account)));
    }

    private static long used(Instance instance, String user, String rule) {
        return limiter(instance).usage(Client.of(user)).stream()
                .filter(usage -> usage.rule().equals(rule))
                .findFirst()
                .orElseThrow()
                .used();
    }

    private static RateLimiter limiter(Instance instance) {
        return instance.app().bean(RateLimiter.class);
    }

    private static Instance instance(String... link) {
        String[] rules = {
            "ratelimit.client.unlisted=anonymous",
            "ratelimit.client.account-from=header:X-Org",
            "ratelimit.client.trusted-proxies=127.0.0.1",
            "ratelimit.usage-path=/usage",
            "ratelimit.plans.trial=5/month",
            "ratelimit.plans.pro=100/month",
            "ratelimit.rules.org.path=/api/**",
            "ratelimit.rules.org.key=account",
            "ratelimit.rules.org.notify-at=80%",
            "ratelimit.rules.perk.programmatic=true",
            "ratelimit.rules.perk.key=account",
            "ratelimit.rules.perk.when=plan:pro",
            "ratelimit.rules.perk.limit=50/day",
            "ratelimit.rules.user.path=/api/**",
            "ratelimit.rules.user.limit=4/day"
        };
        return Instance.with(Shop.class, StringUtils.concatenateStringArrays(link, rules));
    }
}
