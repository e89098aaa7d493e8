package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.Reservation;
import dev.ratelimit.Usage;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

@Tag("servers")
class ReservationsTest extends TwoInstances {

    ReservationsTest() {
        super(
                "ratelimit.rules.llm.programmatic=true",
                "ratelimit.rules.llm.limit=1000/month, 1 concurrent",
                "ratelimit.rules.llm.notify-at=50%",
                "ratelimit.rules.provider.programmatic=true",
                "ratelimit.rules.provider.key=global",
                "ratelimit.rules.provider.limit=1500/month");
    }

    @BeforeEach
    void forget() {
        limiter(first).resetAll();
    }

    @Test
    void anotherInstanceSeesTheEstimateAndThenWhatWasUsed() {
        Client ann = Client.of("ann");
        Client bob = Client.of("bob");
        try (Reservation tokens = limiter(first).reserve(ann, 900, "llm", "provider")) {
            assertThatThrownBy(() -> limiter(second).reserve(bob, 900, "llm", "provider"))
                    .isInstanceOf(RateLimitExceededException.class);
            assertThat(used(bob)).containsExactly(0L, 0L);
            assertThat(used(ann)).containsExactlyInAnyOrder(900L, 1L);
            tokens.add(30);
        }

        assertThat(used(ann)).containsExactlyInAnyOrder(30L, 0L);
        assertThat(limiter(second).peek("provider", bob).remaining()).isEqualTo(1470);
    }

    @Test
    void aCloseOnAnEventLoopDoesNotWaitForRedis() {
        Client ann = Client.of("ann");
        Reservation tokens = limiter(first).reserve(ann, 900, "llm", "provider");
        tokens.add(30);

        store.freeze();
        try {
            // Half of the store's timeout.
            Mono.fromRunnable(tokens::close).subscribeOn(Schedulers.parallel()).block(Duration.ofSeconds(5));
        } finally {
            store.thaw();
        }

        eventually(() -> assertThat(used(ann)).containsExactlyInAnyOrder(30L, 0L));
    }

    private List<Long> used(Client client) {
        return limiter(second).usage(client).stream().map(Usage::used).toList();
    }

    private static RateLimiter limiter(Instance instance) {
        return instance.app().bean(RateLimiter.class);
    }
}
