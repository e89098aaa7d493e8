package dev.ratelimit.internal.store.layers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.key.Key;
import dev.ratelimit.internal.model.Algorithm;
import dev.ratelimit.internal.model.BucketSpec;
import dev.ratelimit.internal.model.Limit;
import dev.ratelimit.internal.store.Charge;
import dev.ratelimit.internal.store.StoreException;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class BreakerTest {

    private static final StoreException OK = null;
    private static final StoreException LATE = StoreException.timeout();
    private static final StoreException DENIED = new StoreException(StoreException.Kind.ERROR, "denied");
    private static final List<Charge> LOGIN = charges("login");
    private static final List<Charge> SEARCH = charges("search");
    private static final long ROUND_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

    private long now;
    private final Breaker breaker = new Breaker("the test store", () -> now, () -> {});

    @Test
    void opensOnTheSecondBadRoundAndClosesOnTheFirstGoodOne(CapturedOutput log) {
        assertThat(round(OK)).isEqualTo(StoreState.UP);
        assertThat(round(LATE)).isEqualTo(StoreState.UP);
        assertThat(round(LATE)).isEqualTo(StoreState.DOWN);
        assertThat(round(LATE)).isEqualTo(StoreState.DOWN);
        assertThat(refusal(0).isOverload()).isFalse();

        assertThat(round(OK)).isEqualTo(StoreState.UP);
        assertThat(refusal(0)).isNull();
        assertThat(log).containsOnlyOnce("is unavailable").containsOnlyOnce("is back:");
    }

    @Test
    void coldFirstRoundIsTriedAgainButNotForEver() {
        assertThat(round(LATE.asOverload())).isEqualTo(StoreState.CONNECTING);
        assertThat(round(StoreException.stalled())).isEqualTo(StoreState.CONNECTING);
        assertThat(round(StoreException.stalled())).isEqualTo(StoreState.DOWN);
        assertThat(breaker.problem()).isEqualTo("no answer in time");
    }

    @Test
    void lateAnswersAreOverloadAtFirst() {
        round(OK);
        advance(50);
        breaker.answered(LOGIN, false);
        breaker.probed(List.of(new Breaker.Probe(0, LATE)), ROUND_NANOS);

        assertThat(breaker.state()).isEqualTo(StoreState.OVERLOADED);
        assertThat(refusal(0).isOverload()).isTrue();
    }

    @Test
    void stallsNeverCountAsAnOutageAndNameThisApplication(CapturedOutput log) {
        round(OK);
        for (int i = 0; i < 3; i++) {
            assertThat(round(StoreException.stalled())).isEqualTo(StoreState.OVERLOADED);
        }

        assertThat(refusal(0).isOverload()).isTrue();
        assertThat(log).containsOnlyOnce("this application was too slow").doesNotContain("unavailable");
    }

    @Test
    void onlyASilentServerIsHeldBack() {
        round(OK, OK, OK);
        round(OK, LATE, DENIED);
        assertThat(refusal(1)).isNull();

        assertThat(round(OK, LATE, DENIED)).isEqualTo(StoreState.PARTIAL);
        assertThat(refusal(0)).isNull();
        assertThat(refusal(1)).hasMessage("no answer in time");
        assertThat(refusal(2)).isNull();

        round(OK, OK, DENIED);
        assertThat(refusal(1)).isNull();
    }

    @Test
    void callsThatKeepFailingAreReportedOnceUntilTheirRuleWorks(CapturedOutput log) {
        round(OK);
        failInTurn(LOGIN);
        assertThat(round(OK)).isEqualTo(StoreState.PARTIAL);
        assertThat(breaker.problem()).isEqualTo("denied");

        breaker.answered(SEARCH, true);
        advance(10_000);
        assertThat(round(OK)).isEqualTo(StoreState.PARTIAL);
        assertThat(refusal(0)).isNull();

        breaker.answered(LOGIN, true);
        assertThat(round(OK)).isEqualTo(StoreState.UP);
        assertThat(log).containsOnlyOnce("keep being decided without").containsOnlyOnce("is back:");
    }

    @Test
    void troubleWithARuleThatNobodyUsesEndsAfterAMinute() {
        failInTurn(LOGIN);
        advance(59_000);
        assertThat(round(OK)).isEqualTo(StoreState.PARTIAL);
        advance(1000);
        assertThat(round(OK)).isEqualTo(StoreState.UP);
    }

    @Test
    void callsThatOneResetFailsTogetherAreNoTrouble() {
        advance(10);
        IntStream.range(0, 100).forEach(call -> breaker.failed(LOGIN, DENIED, TimeUnit.MILLISECONDS.toNanos(10)));

        assertThat(round(OK)).isEqualTo(StoreState.UP);
    }

    @Test
    void callsThatFailedInAnOutageDoNotProlongIt() {
        round(OK);
        failInTurn(LOGIN);
        round(DENIED);
        round(DENIED);

        assertThat(round(OK)).isEqualTo(StoreState.UP);
    }

    @Test
    void troubleThatComesAndGoesDoesNotFloodTheLog(CapturedOutput log) {
        for (int i = 0; i < 100; i++) {
            failInTurn(LOGIN);
            round(OK);
            breaker.answered(LOGIN, true);
            advance(5000);
            round(OK);
        }

        assertThat(log.getAll().lines().filter(line -> line.contains("keep being decided")))
                .hasSize(3);
    }

    /** One probe for each server. */
    private StoreState round(StoreException first, StoreException... others) {
        now += ROUND_NANOS;
        breaker.probed(
                IntStream.rangeClosed(0, others.length)
                        .mapToObj(server -> new Breaker.Probe(server, server == 0 ? first : others[server - 1]))
                        .toList(),
                ROUND_NANOS);
        return breaker.state();
    }

    private void failInTurn(List<Charge> charges) {
        for (int call = 0; call < 3; call++) {
            advance(10);
            breaker.failed(charges, DENIED, 1);
        }
    }

    private StoreException refusal(int server) {
        return breaker.refusal(() -> server);
    }

    private void advance(long millis) {
        now += TimeUnit.MILLISECONDS.toNanos(millis);
    }

    private static List<Charge> charges(String rule) {
        BucketSpec spec = BucketSpec.of(rule, Algorithm.TOKEN_BUCKET, new Limit(5, 60_000, 5));
        return List.of(new Charge(Key.SHARED.digest(), spec, 1));
    }
}
