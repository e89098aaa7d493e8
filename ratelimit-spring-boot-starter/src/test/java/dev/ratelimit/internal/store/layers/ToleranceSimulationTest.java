package dev.ratelimit.internal.store.layers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.redis.RedisLink;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.layers.SimulatedFleet.Instance;
import dev.ratelimit.testing.RedisProcess;
import java.math.BigDecimal;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Holds the promise of a tolerance against an ideal bucket, which is charged whatever the fleet admits at the moment it
 * does. The fleet is within its tolerance over every interval exactly if that bucket never overflows by more.
 */
@Tag("servers")
class ToleranceSimulationTest {

    private static final long CAPACITY = 10_000;
    private static final long PERIOD = 4000;
    private static final int[] SIZES = {1, 2, 3, 7, 20, 50};

    private static RedisProcess redis;
    private static RedisLink link;

    private final Map<Instance, Told> told = new HashMap<>();
    private SimulatedFleet fleet;
    private BucketSpec spec;
    private BigDecimal tolerance = new BigDecimal("0.05");
    // What instances may still hold from before the limit was lowered.
    private long fromBefore;
    private double spent;
    private long spentAt;
    private Limit refilling;
    private double fullest;
    private double refilled;
    private long admitted;
    private long refused;

    private long refundedAt;

    private record Told(long remaining, double refilled, BucketSpec spec, long at) {}

    @BeforeAll
    static void start() {
        redis = RedisProcess.start();
        link = Links.to(redis);
    }

    @AfterAll
    static void stop() {
        link.close();
        redis.close();
    }

    static LongStream seeds() {
        return LongStream.range(0, Long.getLong("tolerance.seeds", 18));
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void promiseHoldsWhateverHappens(long seed) {
        Random random = new Random(seed * 7919);
        tolerance = new BigDecimal(random.nextBoolean() ? "0.05" : "0.5");
        begin(
                seed,
                SIZES[(int) (seed % SIZES.length)],
                new Algorithm[] {Algorithm.TOKEN_BUCKET, Algorithm.FIXED_WINDOW, Algorithm.MONTH}
                        [(int) (seed / SIZES.length % 3)]);
        fleet.latestMillis = random.nextBoolean() ? 2 : 700;
        fleet.shareOfRepliesLost = random.nextBoolean() ? 0 : 0.2;
        int dearest = (int) Math.max(2, spec.margin() / fleet.instances.size());

        for (int phase = 0; phase < 12; phase++) {
            switch (random.nextInt(7)) {
                case 0 -> fleet.join();
                case 1 -> leaveIfOthersStay(random);
                case 2 -> fleet.pass(random.nextInt(5000));
                case 3 -> primeDrainAndBurst(random.nextInt(dearest) + 1);
                default -> {}
            }
            if (phase == 8 && random.nextBoolean()) {
                fromBefore = spec.margin();
                spec = spec(spec.algorithm(), CAPACITY / 2);
            }
            boolean uneven = random.nextBoolean();
            boolean refunds = random.nextInt(5) == 0;
            int longestPause = new int[] {0, 2, 20}[random.nextInt(3)];
            for (int i = 0; i < 150; i++) {
                Instance instance = fleet.get(uneven && random.nextInt(10) > 0 ? 0 : random.nextInt(50));
                long cost = random.nextInt(10) == 0 ? random.nextInt(600) : random.nextInt(dearest) + 1;
                if (request(instance, cost).fits() && refunds && random.nextInt(4) == 0) {
                    refund(instance, cost);
                }
                fleet.pass(random.nextInt(longestPause + 1));
            }
        }

        assertThat(admitted).isPositive();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 20, 50})
    void callerWhoPrimesEveryInstanceGainsMostOfTheToleranceAndNoMore(int size) {
        begin(size, size, Algorithm.TOKEN_BUCKET);
        fleet.latestMillis = 300;

        primeDrainAndBurst(1);

        assertThat(fullest).isBetween(CAPACITY * 1.04, CAPACITY * 1.05);
    }

    @ParameterizedTest
    @CsvSource({"1, TOKEN_BUCKET", "20, TOKEN_BUCKET", "2, FIXED_WINDOW", "50, FIXED_WINDOW"})
    void callerWhoUsesTheWholeLimitIsNeverRefused(int size, Algorithm algorithm) {
        begin(size, size, algorithm);
        fleet.latestMillis = 300;
        Random random = new Random(size);

        for (int round = 0; round < 4; round++) {
            // These are admitted on the spot and sent late, when the bucket has refilled or the window has ended.
            fleet.pass(2 * PERIOD - fleet.clock.millis() % PERIOD - 450);
            fleet.instances.forEach(instance -> request(instance, 1));
            fleet.pass(300);
            fleet.instances.forEach(instance -> request(instance, spec.margin() / size / 2));
            fleet.pass(150 + random.nextInt(400));
            for (int i = 0; i < 40; i++) {
                fleet.pass(random.nextInt(20));
                request(fleet.get(random.nextInt(size)), (long) (CAPACITY - idealSpent()));
            }
        }

        assertThat(refused).isZero();
        assertThat(admittedLocally()).isPositive();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 20})
    void floodIsHeldToTheRateAndRetryAfterWorks(int size) {
        begin(size, size, Algorithm.TOKEN_BUCKET);
        fleet.latestMillis = 50;
        long start = fleet.clock.millis();

        for (int i = 0; i < 6000; i++) {
            request(fleet.get(i), 10);
            fleet.pass(i % 2);
        }
        double allowed = CAPACITY + (double) (fleet.clock.millis() - start) * CAPACITY / PERIOD;
        assertThat((double) admitted).isBetween(allowed * 0.98, allowed + CAPACITY * 0.05);

        Reading refusal = request(fleet.get(0), 1000);
        assertThat(refusal.fits()).isFalse();
        fleet.pass(refusal.waitMillis());
        assertThat(request(fleet.get(1), 1000).fits()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2, 20})
    void steadyLoadNeedsFewRoundTrips(int size) {
        begin(size, size, Algorithm.TOKEN_BUCKET);
        fleet.latestMillis = 1;

        for (int i = 0; i < 5000; i++) {
            request(fleet.get(i), 1);
            fleet.pass(1);
        }

        assertThat(refused).isZero();
        assertThat(fleet.roundTrips).isLessThan(50);
    }

    private void begin(long seed, int size, Algorithm algorithm) {
        fleet = new SimulatedFleet(link, seed).with(size);
        spec = spec(algorithm, CAPACITY);
        refilling = spec.limit();
        spentAt = fleet.clock.millis();
    }

    private BucketSpec spec(Algorithm algorithm, long capacity) {
        Limit limit =
                algorithm == Algorithm.MONTH ? Limit.perMonth(capacity * 3) : new Limit(capacity, PERIOD, capacity);
        return BucketSpec.of("rule", algorithm, limit).withTolerance(tolerance);
    }

    private void leaveIfOthersStay(Random random) {
        if (fleet.instances.size() > 1) {
            fleet.leave(fleet.get(random.nextInt(50)));
        }
    }

    /** Gives every instance a reading with room, empties the bucket behind their backs, and spends on those readings. */
    private void primeDrainAndBurst(long cost) {
        fleet.instances.forEach(instance -> request(instance, 1));
        long share = spec.margin() / fleet.instances.size();
        for (int i = 0; i < fleet.instances.size(); i++) {
            request(fleet.get(i), i == 0 ? share : 0);
        }
        for (long gulp = spec.limit().capacity() / 2; gulp > 0; gulp /= 2) {
            while (request(fleet.get(0), gulp).fits()) {
                assertThat(admitted).isLessThan(100 * CAPACITY);
            }
        }
        for (Instance instance : fleet.instances) {
            while (request(instance, cost).fits()) {
                assertThat(admitted).isLessThan(100 * CAPACITY);
            }
        }
    }

    private Reading request(Instance instance, long cost) {
        long capacity = spec.limit().capacity();
        long repeated = instance.buckets.repeatedRefusals();
        Reading reading = instance.take(new Charge(Key.SHARED.digest(), spec, cost));
        idealSpent();
        if (reading.fits() && cost > 0) {
            admitted += cost;
            spent += cost;
            refilling = spec.limit();
            fullest = Math.max(fullest, spent);
            assertThat(spent)
                    .as("tokens spent, against the capacity and its tolerance")
                    .isLessThanOrEqualTo(capacity * (1 + tolerance.doubleValue()) + fromBefore + 1e-6);
        } else if (!reading.fits()) {
            refused++;
            // A repeated refusal lasts until the time that the first one named.
            if (instance.buckets.repeatedRefusals() == repeated) {
                assertThat(spent + cost + fromBefore)
                        .as("a refused caller's need")
                        .isGreaterThan(capacity);
            }
        }
        long now = fleet.clock.millis();
        Told last = told.get(instance);
        // A repeated refusal has the first one's figures, and a refund takes a moment to be seen everywhere.
        if (instance.buckets.repeatedRefusals() > repeated) {
            return reading;
        }
        told.put(instance, new Told(reading.remaining(), refilled, spec, now));
        if (last != null && last.spec().equals(spec) && last.at() > refundedAt + 2000) {
            assertThat((double) reading.remaining())
                    .as("remaining tokens, against the last answer and the refill since")
                    .isLessThanOrEqualTo(last.remaining() + Math.ceil(refilled - last.refilled()));
        }
        return reading;
    }

    private void refund(Instance instance, long tokens) {
        instance.ask(Operation.ADJUST, new Charge(Key.SHARED.digest(), spec, -tokens, 0, 0));
        spent = Math.max(0, idealSpent() - tokens);
        refundedAt = fleet.clock.millis();
    }

    private double idealSpent() {
        long now = fleet.clock.millis();
        double refill = switch (spec.algorithm()) {
            case TOKEN_BUCKET -> (double) (now - spentAt) * refilling.count() / PERIOD;
            case FIXED_WINDOW -> (now / PERIOD - spentAt / PERIOD) * refilling.count();
            default -> 0;
        };
        spentAt = now;
        refilled += refill;
        spent = Math.max(0, spent - refill);
        return spent;
    }

    private long admittedLocally() {
        return fleet.instances.stream()
                .mapToLong(instance -> instance.buckets.admittedLocally())
                .sum();
    }
}
