package dev.ratelimit.internal.subscription;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.Subscription;
import dev.ratelimit.app.Parallel;
import dev.ratelimit.internal.caller.Customers;
import dev.ratelimit.internal.caller.Customers.Customer;
import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.PlanLimits;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.store.SharedAnswers;
import dev.ratelimit.internal.support.Notices;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.awaitility.Awaitility;
import org.awaitility.core.ThrowingRunnable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class SubscriptionCacheTest {

    private static final String NOBODY = "nobody";
    private static final String HOME = "192.0.2.1";

    private final Database database = new Database();
    private final AtomicLong nanos = new AtomicLong();
    private final SubscriptionCache cache = new SubscriptionCache(
            database,
            (id, subscription) -> new OnPlan(subscription.plan()),
            Duration.ofMinutes(1),
            Notices.NONE,
            SharedAnswers.NONE,
            List::of,
            new LookupHealth(nanos::get),
            nanos::incrementAndGet,
            false);

    private record OnPlan(String plan) implements Customer {
        @Override
        public PlanLimits limits(Rule rule, Plan on) {
            return rule.limits(on);
        }

        @Override
        public Customer withoutOwnLimits() {
            return this;
        }
    }

    @AfterEach
    void close() {
        cache.close();
    }

    @Test
    void parallelCallsShareOneQueryWhoseAnswerIsKept() {
        database.put("ann", "paid");
        assertThat(Parallel.run(200, 16, i -> plan("ann"))).containsOnly("paid");
        assertThat(Parallel.run(200, 16, i -> plan("bob"))).containsOnly(NOBODY);
        pass(50);
        assertThat(List.of(plan("ann"), plan("bob"))).containsExactly("paid", NOBODY);
        assertThat(database.queries).containsExactly("ann", "bob");
    }

    @Test
    void anotherInstancesAnswerIsGoodUnlessNoticesWereMissedSinceItWasRead() {
        List<Runnable> gaps = new ArrayList<>();
        Notices notices = new Notices() {
            @Override
            public void onGap(Runnable handler) {
                gaps.add(handler);
            }
        };
        SharedAnswers shared = new SharedAnswers() {
            @Override
            public CompletableFuture<Optional<Stored>> read(Digest client, List<String> months) {
                return CompletableFuture.completedFuture(
                        Optional.of(new Stored(SubscriptionFormat.encode(Subscription.of("paid")), 10_000, null)));
            }
        };
        database.put("ann", "paid");
        try (SubscriptionCache fresh = new SubscriptionCache(
                database,
                (id, subscription) -> new OnPlan(subscription.plan()),
                Duration.ofMinutes(1),
                notices,
                shared,
                List::of,
                new LookupHealth(nanos::get),
                nanos::incrementAndGet,
                true)) {
            // An instance begins to get notices just after it has started.
            gaps.forEach(Runnable::run);
            assertThat(fresh.find(id("ann"), null, () -> Key.SHARED).join())
                    .isEqualTo(new Customers.Found(new OnPlan("paid"), Customers.Certainty.KNOWN));
            assertThat(database.queries).isEmpty();

            gaps.forEach(Runnable::run);
            fresh.find(id("ann"), null, () -> Key.SHARED).join();
            assertThat(database.queries).containsExactly("ann");
        }
    }

    @Test
    void forgettingDropsCustomersAndStrangersAlike() {
        known("ann", "free");
        assertThat(plan("bob")).isEqualTo(NOBODY);
        database.put("ann", "paid");
        database.put("bob", "paid");

        cache.forget();

        assertThat(List.of(plan("ann"), plan("bob"))).containsOnly("paid");
    }

    @Test
    void anAnswerIsRenewedInTheBackgroundBeforeItsTimeIsUp() {
        known("ann", "free");
        database.put("ann", "paid");
        CompletableFuture<Boolean> slow = database.stall();
        pass(55);
        assertThat(Parallel.run(5000, 4, i -> plan("ann"))).containsOnly("free");
        slow.complete(true);
        eventually(() -> assertThat(plan("ann")).isEqualTo("paid"));
        assertThat(database.queriesFor("ann")).isEqualTo(2);
    }

    @Test
    void aMissedRefreshIsMadeGoodWhenTheAnswerExpires() {
        known("ann", "paid");
        assertThat(plan("bob")).isEqualTo(NOBODY);
        database.accounts.remove("ann");
        database.put("bob", "paid");
        pass(60);
        eventually(() -> assertThat(List.of(plan("ann"), plan("bob"))).containsExactly(NOBODY, "paid"));
    }

    @Test
    void aHangingQueryHoldsUpOnlyTheCallsOfItsFirstSecond() {
        database.put("ann", "paid");
        CompletableFuture<Boolean> slow = database.stall();
        assertThat(plan("ann")).isEqualTo(NOBODY);
        pass(1);
        // At a second each, these would outlast the test.
        assertThat(Parallel.run(500, 1, i -> plan("ann"))).containsOnly(NOBODY);
        slow.complete(true);
        eventually(() -> assertThat(plan("ann")).isEqualTo("paid"));
        assertThat(database.queries).hasSize(1);
    }

    @Test
    void aCustomerKeepsTheirPlanThroughAnOutageEvenAfterARefresh() {
        known("ann", "paid");
        database.down = true;
        database.put("ann", "free");
        pass(86_400);
        cache.refresh(id("ann"));
        assertThat(Parallel.run(500, 1, i -> plan("ann"))).containsOnly("paid");
        assertThat(database.queriesFor("ann")).isEqualTo(2);

        database.down = false;
        pass(1);
        eventually(() -> assertThat(plan("ann")).isEqualTo("free"));
    }

    @Test
    void theCallAfterARefreshHasTheNewPlan() {
        known("ann", "free");
        assertThat(plan("bob")).isEqualTo(NOBODY);
        for (String name : List.of("ann", "bob")) {
            database.put(name, "paid");
            cache.refresh(id(name));
            assertThat(plan(name)).isEqualTo("paid");
        }
    }

    @Test
    void aBusyClientFollowsEachRefreshOfTheirOwnAndOfTheAccountThatACallNames() {
        Key acme = Key.of(KeyValue.account("acme"));
        known("ann", "free");
        known("ann", "free");
        database.put("ann", "paid");
        cache.refresh(id("ann"));
        known("ann", "paid");
        known("ann", "paid");

        database.put("ann", "gold");
        cache.refreshAccount(acme);

        assertThat(List.of(plan("ann"), plan("ann"))).containsOnly("paid");
        assertThat(cache.find(id("ann"), acme, () -> Key.SHARED).join().customer())
                .isEqualTo(new OnPlan("gold"));
    }

    @Test
    void aQueryThatBeganBeforeARefreshDoesNotUndoIt() {
        known("ann", "free");
        CompletableFuture<Boolean> slow = database.stall();
        pass(55);
        plan("ann");
        eventually(() -> assertThat(database.queries).hasSize(2));
        database.put("ann", "paid");
        cache.refresh(id("ann"));
        slow.complete(true);
        assertThat(plan("ann")).isEqualTo("paid");
    }

    @Test
    void aFloodFromOneAddressCostsFewQueriesAndNobodyElsesTurn() {
        Parallel.run(30_000, 8, i -> plan("invented-" + i, "198.51.100.9"));
        assertThat(database.queries).hasSizeBetween(20, 25);
        database.put("ann", "paid");
        assertThat(plan("ann")).isEqualTo("paid");
    }

    @Test
    void aFloodFromEverywhereLeavesRealCustomersAWayIn() {
        known("ann", "free");
        Parallel.run(50_000, 8, i -> plan("invented-" + i, "address-" + i));
        assertThat(database.queries).hasSizeBetween(100, 106);
        List.of("ann", "signed-up", "named", "persistent").forEach(name -> database.put(name, "paid"));

        assertThat(plan("ann")).isEqualTo("free");
        cache.refresh(id("signed-up"));
        assertThat(plan("signed-up")).isEqualTo("paid");
        assertThat(cache.find(id("named"), null, () -> Key.SHARED).join().customer())
                .isEqualTo(new OnPlan("paid"));
        assertThat(List.of(plan("persistent"), plan("persistent"))).containsExactly(NOBODY, "paid");
        cache.refresh(id("ann"));
        assertThat(plan("ann")).isEqualTo("paid");
    }

    @Test
    void customersAreLearnedWithoutABudget() {
        IntStream.range(0, 1000).forEach(i -> database.put("customer-" + i, "paid"));
        assertThat(Parallel.run(1000, 32, i -> plan("customer-" + i))).containsOnly("paid");
    }

    @Test
    void aFailingDatabaseIsNotAskedAboutEveryCustomer() {
        IntStream.range(0, 500).forEach(i -> known("customer-" + i, "paid"));
        database.queries.clear();
        database.down = true;
        pass(60);
        assertThat(Parallel.run(500, 4, i -> plan("customer-" + i))).containsOnly("paid");
        assertThat(database.queries).hasSizeBetween(1, 105);
    }

    @Test
    void aHandleHasTheLastAnswerAndCausesNoQuery() {
        Key handle = new Key(id("ann").digest(), List.of());
        assertThat(cache.find(handle, null, () -> Key.SHARED).join().customer()).isNull();
        known("ann", "paid");
        pass(60);
        assertThat(cache.find(handle, null, () -> Key.SHARED).join().customer()).isEqualTo(new OnPlan("paid"));
        assertThat(database.queries).hasSize(1);
    }

    private void known(String name, String plan) {
        database.put(name, plan);
        assertThat(plan(name)).isEqualTo(plan);
    }

    private String plan(String name) {
        return plan(name, HOME);
    }

    private String plan(String name, String address) {
        Customer customer = cache.find(id(name), null, () -> Key.of(new KeyValue(KeyValue.Kind.ADDRESS, address)))
                .join()
                .customer();
        return customer == null ? NOBODY : customer.plan();
    }

    private void pass(long seconds) {
        nanos.addAndGet(Duration.ofSeconds(seconds).toNanos());
    }

    private static Key id(String name) {
        return Key.of(KeyValue.id(name));
    }

    static void eventually(ThrowingRunnable assertion) {
        Awaitility.await()
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .pollInSameThread()
                .atMost(Duration.ofSeconds(30))
                .untilAsserted(assertion);
    }
}
