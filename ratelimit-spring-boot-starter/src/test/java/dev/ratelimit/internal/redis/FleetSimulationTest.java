package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.config.RuleSettings;
import dev.ratelimit.internal.config.Settings;
import dev.ratelimit.internal.engine.Admission;
import dev.ratelimit.internal.engine.Ending;
import dev.ratelimit.internal.engine.Engine;
import dev.ratelimit.internal.engine.Origin;
import dev.ratelimit.internal.engine.Pauses;
import dev.ratelimit.internal.engine.WaitingRoom;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Plan;
import dev.ratelimit.internal.model.Policy;
import dev.ratelimit.internal.model.Rule;
import dev.ratelimit.internal.model.RuleCharge;
import dev.ratelimit.internal.model.RuleCharge.Doubt;
import dev.ratelimit.internal.model.RuleSet;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.layers.SharedBuckets;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.internal.support.Notices;
import dev.ratelimit.internal.support.Waiter;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.RedisProcess;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.springframework.mock.env.MockEnvironment;

/**
 * Instances with the real engine, layers and script, on one thread and a virtual clock. Redis fails in every way that it
 * can, instances come and go, and some callers' plans are unknown. No customer may be refused, and each month must end up
 * at what was served.
 */
@Tag("servers")
class FleetSimulationTest {
    private static final int CUSTOMERS = 4;

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    private final MutableClock clock = new MutableClock(Instant.parse("2027-03-02T00:00:00Z"));

    @AutoClose
    private final RedisLink link = Links.to(REDIS);

    private final StoreKeys keys = new StoreKeys(UUID.randomUUID().toString());
    private final List<Node> fleet = new ArrayList<>();
    private final Queue<Runnable> later = new ArrayDeque<>();
    private final Queue<Runnable> stalled = new ArrayDeque<>();
    private final List<Running> running = new ArrayList<>();
    private final long[] served = new long[CUSTOMERS];
    private final RuleSet rules = rules();
    private Random random;
    private Fault fault = Fault.NONE;

    private enum Fault {
        NONE,
        DOWN,
        STALLED,
        REPLIES_LOST
    }

    private record Running(Node node, Admission admission, int customer, long cost) {}

    @ParameterizedTest
    @MethodSource("seeds")
    void nobodyIsWronglyRefusedAndNoCountIsLostOrDoubled(long seed) {
        random = new Random(seed);
        IntStream.range(0, 3).forEach(i -> fleet.add(new Node()));
        IntStream.range(0, CUSTOMERS).forEach(customer -> begin(customer, false));

        for (int step = 0; step < 40; step++) {
            fault = Fault.values()[random.nextInt(Fault.values().length)];
            traffic();
            recover();
            switch (random.nextInt(6)) {
                case 0 -> loseData();
                case 1 -> goBackInTime();
                case 2 -> replaceAnInstance();
                case 3 -> reset(random.nextInt(CUSTOMERS));
                default -> traffic();
            }
        }
        endAll();

        Node cold = new Node();
        for (int customer = 0; customer < CUSTOMERS; customer++) {
            assertThat(cold.used(customer))
                    .as("the month and the permits of customer %s", customer)
                    .containsExactly(served[customer], 0L);
        }
    }

    static LongStream seeds() {
        return LongStream.range(0, 24);
    }

    private void traffic() {
        for (int call = random.nextInt(20); call > 0; call--) {
            clock.advance(Duration.ofMillis(1 + random.nextInt(50)));
            if (running.isEmpty() || random.nextBoolean()) {
                begin(random.nextInt(CUSTOMERS), random.nextInt(5) == 0);
            } else {
                end(running.remove(random.nextInt(running.size())));
            }
        }
    }

    private void begin(int customer, boolean unknown) {
        Node node = fleet.get(random.nextInt(fleet.size()));
        long cost = 1 + random.nextInt(3);
        Admission admission = new Admission(node.engine, Policy.of(rules), Waiter.BLOCKING, () -> Origin.UNKNOWN);
        admission.admit(List.of(charge("reads", customer, 1, unknown)));
        admission.admit(List.of(charge("writes", customer, cost, unknown)));
        assertThat(admission.refusal()).isNull();
        admission.commit();
        served[customer] += cost;
        running.add(new Running(node, admission, customer, cost));
    }

    private void end(Running call) {
        boolean failed = random.nextInt(4) == 0;
        call.admission.end(failed ? Ending.SERVER_ERROR : Ending.SUCCESS);
        served[call.customer] -= failed ? call.cost : 0;
    }

    private void endAll() {
        running.forEach(this::end);
        running.clear();
        recover();
    }

    private void recover() {
        fault = Fault.NONE;
        while (!stalled.isEmpty() || !later.isEmpty()) {
            (stalled.isEmpty() ? later : stalled).remove().run();
        }
    }

    /** A restart or an eviction. Calls come before the instances have put anything back. */
    private void loseData() {
        seeAll();
        REDIS.command("FLUSHALL");
        clock.advance(Duration.ofSeconds(1));
        IntStream.range(0, 5).forEach(i -> begin(random.nextInt(CUSTOMERS), false));
        doubt();
    }

    /** A restart from a snapshot. */
    private void goBackInTime() {
        REDIS.command(
                "EVAL",
                "for _, key in ipairs(redis.call('KEYS', '*:month')) do redis.call('COPY', key, key .. '-old') end",
                "0");
        traffic();
        clock.advance(Duration.ofMinutes(1));
        link.suspectDataLoss();
        REDIS.command(
                "EVAL",
                "for _, key in ipairs(redis.call('KEYS', '*-old')) do redis.call('RENAME', key, key:sub(1, -5)) end",
                "0");
        doubt();
    }

    private void replaceAnInstance() {
        endAll();
        fleet.remove(random.nextInt(fleet.size())).layers.close();
        fleet.add(new Node());
        seeAll();
    }

    private void reset(int customer) {
        endAll();
        fleet.get(0).engine.reset(charge("reads", customer, 0, false));
        served[customer] = 0;
    }

    /** Nobody can put back a charge whose reply was lost or whose instance has gone, unless it has been seen since. */
    private void seeAll() {
        IntStream.range(0, CUSTOMERS).forEach(fleet.get(random.nextInt(fleet.size()))::used);
    }

    private void doubt() {
        Collections.shuffle(fleet, random);
        fleet.forEach(node -> node.remind.accept(node.store::reminders));
        recover();
    }

    private RuleCharge charge(String name, int customer, long cost, boolean unknown) {
        Rule rule = rules.rule(name);
        Plan plan = rules.plan(unknown ? "free" : "paid");
        Key key = Key.of(KeyValue.id("customer-" + customer));
        return unknown
                ? new RuleCharge(
                        rule,
                        null,
                        plan,
                        rule.limits(plan).whileUnknown(),
                        key,
                        cost,
                        true,
                        new Doubt.Unknown(key, false))
                : new RuleCharge(rule, null, plan, rule.limits(plan), key, cost, true, null);
    }

    private static RuleSet rules() {
        RuleSettings settings = Settings.read(new MockEnvironment()
                        .withProperty("ratelimit.plans.free", "1000/s, 2/month")
                        .withProperty("ratelimit.plans.paid", "1000/s, 100000/month, 100 concurrent")
                        .withProperty("ratelimit.rules.reads.programmatic", "true")
                        .withProperty("ratelimit.rules.writes.programmatic", "true"))
                .rules();
        return settings.compiler(List.of()).compile(settings.plans(), settings.specs());
    }

    private final class Node implements Buckets {
        final RedisStore store = new RedisStore(link, keys, clock);
        Consumer<Supplier<Iterator<Charge>>> remind;
        final SharedBuckets layers = new SharedBuckets(
                this,
                new MemoryStore(1000, clock),
                () -> new BigDecimal("0.33"),
                1000,
                Notices.NONE,
                System::nanoTime,
                millis -> later::add,
                () -> 0);
        final Engine engine =
                new Engine(true, layers, new WaitingRoom(0), Pauses.NONE, List.of(), Runnable::run, clock);

        List<Long> used(int customer) {
            RuleCharge charge = charge("reads", customer, 0, false);
            return charge.limits().buckets().stream()
                    .skip(1)
                    .map(spec -> spec.limit().capacity()
                            - inRedis(
                                            Operation.PEEK,
                                            List.of(new Charge(charge.key().digest(), spec, 0)))
                                    .get(0)
                                    .balance())
                    .toList();
        }

        @Override
        public CompletableFuture<List<Reading>> apply(
                Operation operation, List<Charge> charges, StoreDeadline deadline) {
            return switch (fault) {
                case NONE -> CompletableFuture.completedFuture(inRedis(operation, charges));
                case DOWN ->
                    CompletableFuture.failedFuture(StoreException.timeout().asUnapplied());
                case STALLED ->
                    CompletableFuture.failedFuture(StoreException.timeout().pending(afterTheStall(operation, charges)));
                case REPLIES_LOST -> {
                    inRedis(operation, charges);
                    yield CompletableFuture.failedFuture(StoreException.timeout());
                }
            };
        }

        /** Some calls were on their way, and the others expire in the queue. */
        private CompletableFuture<List<Reading>> afterTheStall(Operation operation, List<Charge> charges) {
            CompletableFuture<List<Reading>> answer = new CompletableFuture<>();
            stalled.add(
                    random.nextBoolean()
                            ? () -> answer.complete(inRedis(operation, charges))
                            : () -> answer.completeExceptionally(
                                    StoreException.timeout().asUnapplied()));
            return answer;
        }

        @Override
        public void clear() {
            store.clear();
        }

        @Override
        public void onDataLoss(Consumer<Supplier<Iterator<Charge>>> action) {
            remind = action;
        }

        private List<Reading> inRedis(Operation operation, List<Charge> charges) {
            return store.await(operation, charges);
        }
    }
}
