package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.ratelimit.internal.key.Digest;
import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.key.KeyValue;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.BucketSpec.OnStoreFailure;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Bucket4jBuckets;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.RedisProcess;
import io.github.bucket4j.ConsumptionProbe;
import io.github.bucket4j.distributed.remote.MutableBucketEntry;
import io.github.bucket4j.distributed.remote.RemoteCommand;
import io.github.bucket4j.distributed.remote.commands.AddTokensCommand;
import io.github.bucket4j.distributed.remote.commands.ConsumeIgnoringRateLimitsCommand;
import io.github.bucket4j.distributed.remote.commands.CreateInitialStateAndExecuteCommand;
import io.github.bucket4j.distributed.remote.commands.TryConsumeAndReturnRemainingTokensCommand;
import io.github.bucket4j.distributed.serialization.InternalSerializationHelper;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.UUID;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** The script against its oracles, on seeded random timelines: Bucket4j for the bytes, the memory store for the rest. */
@Tag("servers")
class DifferentialTest {

    private static final long DAY = 86_400_000;
    private static final long NANOS = Bucket4jBuckets.NANOS_PER_MILLI;
    private static final int STEPS = 120;
    private static final StoreKeys KEYS = new StoreKeys("rl:test");
    private static final List<Limit> EXTREMES = List.of(
            new Limit(1, 1, 1),
            new Limit(1, 366 * DAY, 1),
            new Limit(1_000_000, 1, 1_000_000),
            new Limit(Limit.LARGEST_COUNT, 1000, Limit.LARGEST_COUNT),
            new Limit(Limit.LARGEST_COUNT, 9_000_000, Limit.LARGEST_COUNT),
            new Limit(284_608, 366 * DAY, 284_608),
            new Limit(104_166_666, DAY, 104_166_666));

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final RedisLink LINK = Links.to(REDIS);

    private final MutableClock clock = new MutableClock(Instant.parse("2026-03-01T12:34:56.789Z"));
    private final RedisStore script = new RedisStore(LINK, KEYS, clock);
    private final Digest owner =
            Key.of(KeyValue.id(UUID.randomUUID().toString())).digest();

    static IntStream seeds() {
        return IntStream.range(0, 50);
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void scriptWritesWhatBucket4jWould(int seed) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        Algorithm algorithm = seed % 2 == 0 ? Algorithm.TOKEN_BUCKET : Algorithm.FIXED_WINDOW;
        Limit limit = seed / 2 < EXTREMES.size() ? EXTREMES.get(seed / 2) : limit(random, algorithm, 100_000, 30 * DAY);
        BucketSpec spec = BucketSpec.of("rule", algorithm, limit);
        byte[] expected = null;
        long writtenAt = clock.millis();
        for (int step = 0; step < STEPS; step++) {
            clock.advance(Duration.ofMillis(spread(random, Math.min(3 * limit.periodMillis(), 200 * DAY)) - 1));
            // Past 2^63 Bucket4j itself turns to doubles.
            double product = ((double) limit.count() * ((clock.millis() - writtenAt) % limit.periodMillis())
                            + limit.periodMillis())
                    * NANOS;
            boolean exact = algorithm == Algorithm.FIXED_WINDOW || product < Long.MAX_VALUE;
            long tokens =
                    random.nextBoolean() ? spread(random, limit.capacity()) : random.nextLong(limit.capacity()) + 1;
            MutableBucketEntry oracle = new MutableBucketEntry(expected);
            if (step == 0 || random.nextInt(5) > 0) {
                compareTake(spec, tokens, oracle, exact);
            } else {
                boolean refund = random.nextInt(4) > 0;
                run(script, Operation.ADJUST, List.of(new Charge(owner, spec, refund ? -tokens : tokens)));
                RemoteCommand<?> command =
                        refund ? new AddTokensCommand(tokens) : new ConsumeIgnoringRateLimitsCommand(tokens);
                execute(spec, command, oracle);
            }
            byte[] stored = REDIS.bytes(KEYS.bucket(new Charge(owner, spec, 0)));
            byte[] oracles = oracle.isStateModified() ? oracle.getStateBytes(Bucket4jBuckets.FORMAT) : expected;
            if (exact) {
                assertThat(stored).as("step %d of %s", step, spec).hasSize(107).isEqualTo(oracles);
            } else {
                assertThat(tokensIn(stored)).as("step %d of %s", step, spec).isCloseTo(tokensIn(oracles), within(1L));
            }
            writtenAt = Arrays.equals(stored, expected) ? writtenAt : clock.millis();
            expected = stored;
        }
    }

    @ParameterizedTest
    @MethodSource("seeds")
    void scriptAnswersAsTheMemoryStoreDoes(int seed) {
        Random random = new Random(new SplittableRandom(seed).nextLong());
        MemoryStore memory = new MemoryStore(100, clock);
        List<List<BucketSpec>> rules = List.of(
                plansOf("a", Algorithm.values()[seed % 5], random),
                plansOf("b", Algorithm.values()[seed / 5 % 5], random));
        List<Charge> admitted = List.of();
        for (int step = 0; step < STEPS; step++) {
            clock.advance(Duration.ofMillis(
                    spread(random, 2 * rules.get(0).get(0).limit().periodMillis()) - 1));
            int dice = random.nextInt(20);
            Operation operation = dice == 0
                    ? Operation.RESET
                    : dice < 3 ? Operation.PEEK : dice < 6 && !admitted.isEmpty() ? Operation.ADJUST : Operation.TAKE;
            List<Charge> charges = operation == Operation.ADJUST
                    ? admitted.stream()
                            .map(it -> new Charge(
                                    owner,
                                    it.spec(),
                                    random.nextLong(-it.tokens(), it.tokens() + 1),
                                    0,
                                    spread(random, it.spec().limit().periodMillis()) - 1))
                            .toList()
                    : rules.stream()
                            .map(plans -> plans.get(random.nextInt(2)))
                            .map(spec -> new Charge(
                                    owner, spec, spread(random, spec.limit().capacity())))
                            .toList();

            List<Reading> readings = run(script, operation, charges);

            assertThat(readings)
                    .as("step %d: %s %s", step, operation, charges)
                    .isEqualTo(run(memory, operation, charges));
            admitted = operation == Operation.TAKE && Reading.allFit(readings) ? charges : admitted;
        }
    }

    private void compareTake(BucketSpec spec, long tokens, MutableBucketEntry oracle, boolean exact) {
        Reading reading = run(script, Operation.TAKE, List.of(new Charge(owner, spec, tokens)))
                .get(0);
        ConsumptionProbe probe = execute(spec, new TryConsumeAndReturnRemainingTokensCommand(tokens), oracle);

        assertThat(reading.fits()).isEqualTo(probe.isConsumed());
        assertThat(reading.remaining()).isCloseTo(probe.getRemainingTokens(), within(exact ? 0L : 1L));
        // Bucket4j rounds a wait down to nanoseconds, and the script up to milliseconds. In doubles Bucket4j drops the
        // part of a token that had dripped in, and the part that drips in now.
        boolean doubles = !exact
                || (double) spec.limit().periodMillis()
                                * NANOS
                                * (tokens - oracle.get().getAvailableTokens())
                        >= Long.MAX_VALUE;
        long slack =
                1 + (doubles ? 2 * spec.limit().periodMillis() / spec.limit().count() + 1 : 0);
        assertThat(reading.waitMillis()).isCloseTo(probe.getNanosToWaitForRefill() / NANOS, within(slack));
    }

    private <T> T execute(BucketSpec spec, RemoteCommand<T> command, MutableBucketEntry entry) {
        return new CreateInitialStateAndExecuteCommand<>(Bucket4jBuckets.configuration(spec), command)
                .execute(entry, clock.millis() * NANOS)
                .getData();
    }

    private static long tokensIn(byte[] state) {
        return InternalSerializationHelper.deserializeState(state).getAvailableTokens();
    }

    private static List<Reading> run(Buckets store, Operation operation, List<Charge> charges) {
        return store.await(operation, charges);
    }

    /** Two limits over one bucket, as when a caller changes plan. */
    private static List<BucketSpec> plansOf(String rule, Algorithm algorithm, Random random) {
        Limit first = limit(random, algorithm, 50, 100_000);
        Limit second = new Limit(first.count() * 3, first.periodMillis(), first.capacity() * 3);
        long maxWait = algorithm.isWindow() ? 0 : spread(random, first.periodMillis()) - 1;
        long ban = random.nextInt(4) == 0 ? spread(random, first.periodMillis()) : 0;
        return Stream.of(first, second)
                .map(limit -> new BucketSpec(rule, null, algorithm, limit, maxWait, ban, OnStoreFailure.LOCAL))
                .toList();
    }

    private static Limit limit(Random random, Algorithm algorithm, long mostTokens, long longestPeriod) {
        long count = spread(random, mostTokens);
        return new Limit(
                count, spread(random, longestPeriod), algorithm.isWindow() ? count : spread(random, 4 * count));
    }

    /** From 1 to {@code most}, as likely in one order of magnitude as in another. */
    private static long spread(Random random, long most) {
        return Math.min(most, Math.round(Math.pow(most, random.nextDouble())));
    }
}
