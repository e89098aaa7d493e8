package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.model.Months;
import dev.ratelimit.internal.store.Buckets;
import dev.ratelimit.internal.store.Buckets.Operation;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.Links;
import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreKeys;
import dev.ratelimit.internal.store.memory.MemoryStore;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** Between two of their renewal dates a customer gets one allowance, in memory and in Redis alike. */
@ParameterizedClass
@ValueSource(booleans = {false, true})
@Tag("servers")
class RenewalTest {
    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final RedisLink LINK = Links.to(REDIS);

    private final MutableClock clock = new MutableClock(Instant.parse("2027-01-05T00:00:00Z"));
    private final Buckets store;

    RenewalTest(boolean onRedis) {
        store = onRedis
                ? new RedisStore(LINK, new StoreKeys(UUID.randomUUID().toString()), clock)
                : new MemoryStore(100, clock);
    }

    @Test
    void customerWhoStartsPayingInMidMonthGetsOneAllowanceUntilTheirRenewal() {
        assertThat(take(3, null)).isEqualTo(3);
        goTo("01-20T10");

        assertThat(takeDailyUntil("02-20T10", () -> "01-20T10")).isEqualTo(10);
        assertThat(takeDailyUntil("03-20T10", () -> "01-20T10")).isEqualTo(10);
    }

    @Test
    void dateThatOnlyRecursGivesNothingMore() {
        goTo("01-31T00");
        assertThat(takeDailyUntil("02-28T00", () -> "01-31T00")).isEqualTo(10);

        // The provider renews on the 31st, and reports the start of each period.
        assertThat(takeDailyUntil("03-28T00", () -> "02-28T00")).isEqualTo(10);
        assertThat(takeDailyUntil("03-31T00", () -> "02-28T00") + takeDailyUntil("04-30T00", () -> "03-31T00"))
                .isEqualTo(10);
    }

    @Test
    void dateThatWobblesGivesNothingMore() {
        Random random = new Random(1);
        goTo("01-21T00");

        assertThat(takeDailyUntil("07-10T00", () -> "01-%sT%02d".formatted(19 + random.nextInt(3), random.nextInt(24))))
                .isEqualTo(60);
    }

    @Test
    void dateThatIsAlwaysNowNeitherRenewsEachDayNorNever() {
        int admitted = 0;
        for (int day = 0; day < 60; day++) {
            admitted += take(20, clock.instant());
            clock.advance(Duration.ofDays(1));
        }

        assertThat(admitted).isEqualTo(20);
    }

    @Test
    void customerWhoGoesBackToCalendarMonthsKeepsTheirCountUntilTheFirst() {
        goTo("01-20T00");
        take(8, at("01-20T00"));
        goTo("01-25T00");

        assertThat(take(9, null)).isEqualTo(2);
        goTo("02-01T00");
        assertThat(take(20, null)).isEqualTo(10);
    }

    private int takeDailyUntil(String end, Supplier<String> renewal) {
        int admitted = 0;
        while (clock.instant().isBefore(at(end))) {
            admitted += take(12, at(renewal.get()));
            clock.advance(Duration.ofHours(12));
        }
        return admitted;
    }

    private int take(int times, @Nullable Instant renewal) {
        BucketSpec spec = BucketSpec.of("api", Algorithm.TOKEN_BUCKET, Limit.perMonth(10))
                .withMonths(new Months(ZoneOffset.UTC, renewal));
        List<Charge> one = List.of(new Charge(Key.SHARED.digest(), spec, 1));
        return (int) IntStream.range(0, times)
                .filter(i -> Reading.allFit(store.await(Operation.TAKE, one)))
                .count();
    }

    private void goTo(String time) {
        clock.advance(Duration.between(clock.instant(), at(time)));
    }

    private static Instant at(String monthDayAndHour) {
        return Instant.parse("2027-" + monthDayAndHour + ":00:00Z");
    }
}
