package dev.ratelimit.internal.redis;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.internal.store.WaitClock;
import io.netty.channel.embedded.EmbeddedChannel;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** When a connection gives up on a reply. Its thread's time moves only when a test moves it. */
class ServerConnectionsTest {

    private static final Duration PATIENCE = Duration.ofSeconds(1);

    private final EmbeddedChannel channel = new EmbeddedChannel();
    private final WaitClock clock = new WaitClock();
    private final CompletableFuture<String> reply = new CompletableFuture<>();

    @BeforeEach
    void send() {
        channel.freezeTime();
        new ServerConnections(
                        () -> CompletableFuture.completedFuture(channel),
                        pong -> "PING",
                        PATIENCE,
                        clock,
                        channel.eventLoop(),
                        () -> {})
                .send(ServerConnections.Sharing.EXCLUSIVE, List.of("PING"), reply);
    }

    @Test
    void outlastsAStallOfThisJvm() {
        stall(3);
        assertThat(reply).isNotDone();

        reply.complete("PONG");
        stall(20);
        assertThat(channel.isActive()).isTrue();
    }

    @Test
    void closesOnceTheServerHasOwedTheReplyForLong() {
        long step = TimeUnit.MILLISECONDS.toNanos(10);
        long start = System.nanoTime();
        for (long owed = 0; owed < PATIENCE.toNanos(); owed += step) {
            clock.count(start + owed, start + owed + step);
        }
        stall(1);
        assertGivenUp();
    }

    @Test
    void closesAfterAStallThatNeverEnds() {
        stall(15);
        assertGivenUp();
    }

    private void stall(int patiences) {
        for (int i = 0; i < patiences; i++) {
            channel.advanceTimeBy(PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
            channel.runPendingTasks();
        }
    }

    private void assertGivenUp() {
        assertThat(channel.isActive()).isFalse();
        assertThat(reply).failsWithin(Duration.ZERO).withThrowableThat().withCauseInstanceOf(TimeoutException.class);
    }
}
