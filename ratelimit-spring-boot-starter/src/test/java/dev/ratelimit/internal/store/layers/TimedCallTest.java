package dev.ratelimit.internal.store.layers;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.ratelimit.internal.store.Reading;
import dev.ratelimit.internal.store.StoreDeadline;
import dev.ratelimit.internal.store.StoreException;
import dev.ratelimit.internal.store.WaitClock;
import dev.ratelimit.internal.support.Threads;
import dev.ratelimit.internal.support.Waiter;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** The reader stands for the driver's thread, which is starved when it is kept busy. */
class TimedCallTest {

    private static final long TIMEOUT = TimeUnit.MILLISECONDS.toNanos(100);
    private static final List<Reading> ANSWER = List.of(new Reading(Reading.Status.FITS, 1, 0, 0));

    private final WaitClock clock = new WaitClock();
    private final ScheduledExecutorService reader = Threads.timer("test-reader");
    private final CompletableFuture<List<Reading>> reply = new CompletableFuture<>();
    private final StoreDeadline deadline = new StoreDeadline();

    @Test
    void silentStoreUsesUpTheTimeoutAndIsBlamed() {
        TimedCall call = send();

        assertThat(failure(call)).hasMessage("no answer in time");
        assertThat(call.elapsed()).isGreaterThanOrEqualTo(TIMEOUT);
        assertThat(deadline.left(TIMEOUT)).isZero();
        reply.complete(ANSWER);
    }

    @Test
    void replyThatIsReadLateIsUsedAndCostsNoTime() {
        starveReader(300);

        assertThat(await(send())).isEqualTo(ANSWER);
        assertThat(deadline.left(TIMEOUT)).isEqualTo(TIMEOUT);
    }

    @Test
    void stallEndsAtTheBoundThatAllStagesShareAndIsNotBlamedOnTheStore() {
        deadline.spend(StoreDeadline.LONGEST_STALL.minusMillis(100).toNanos(), 0);
        starveReader(60_000);
        TimedCall call = send();

        assertThat(failure(call)).returns(true, StoreException::isStall).returns(true, StoreException::isOverload);
        assertThat(Duration.ofNanos(call.elapsed())).isBetween(Duration.ofMillis(200), Duration.ofSeconds(4));
        assertThat(new TimedCall(clock, TIMEOUT, deadline).hasTime()).isFalse();
        reply.complete(ANSWER);
    }

    @Test
    void errorAfterAStallIsOverload() {
        TimedCall call = new TimedCall(clock, TIMEOUT, deadline);
        Threads.completes(reply, 2 * TIMEOUT);
        reply.completeExceptionally(new StoreException(StoreException.Kind.ERROR, "the connection was lost"));

        assertThat(failure(call))
                .returns("the connection was lost", StoreException::reason)
                .returns(true, StoreException::isOverload);
    }

    private void starveReader(long millis) {
        reader.execute(() -> {
            Threads.completes(reply, TimeUnit.MILLISECONDS.toNanos(millis));
            reply.complete(ANSWER);
        });
    }

    private TimedCall send() {
        TimedCall call = new TimedCall(clock, TIMEOUT, deadline);
        clock.runUntil(reply, reader);
        return call;
    }

    private StoreException failure(TimedCall call) {
        return catchThrowableOfType(StoreException.class, () -> await(call));
    }

    private List<Reading> await(TimedCall call) {
        return Waiter.join(call.watch(reply));
    }
}
