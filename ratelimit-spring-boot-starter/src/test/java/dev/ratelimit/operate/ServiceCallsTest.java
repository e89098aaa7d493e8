package dev.ratelimit.operate;

import static dev.ratelimit.operate.Instance.CLIENTS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Decision;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.testing.RedisProcess;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import reactor.core.publisher.Mono;

/** Annotated methods outside any request, as a job calls them, on a real Redis. */
@Tag("servers")
class ServiceCallsTest {

    @AutoClose
    private static final RedisProcess REDIS = RedisProcess.start();

    @AutoClose
    private static final Instance NODE = new Instance(App.start(
            Jobs.class,
            "management.endpoints.web.exposure.include=ratelimitclients",
            "management.endpoint.ratelimitclients.access=unrestricted",
            "ratelimit.redis.url=" + REDIS.url(),
            "ratelimit.redis.timeout=10s"));

    private final Jobs jobs = NODE.app().bean(Jobs.class);

    static class Jobs {
        @RateLimited(limit = "100/h", key = "global")
        public void shared() {}

        @RateLimited(limit = "100/h", key = "#p0")
        public void byArgument(String account) {}

        @RateLimited(limit = "1 concurrent", key = "global")
        public Mono<Long> publisher() {
            return Mono.delay(Duration.ofMillis(1));
        }

        @RateLimited(limit = "1 concurrent", key = "global")
        public CompletableFuture<String> future(CompletableFuture<String> work) {
            return work;
        }
    }

    @AfterEach
    void logOut() {
        SecurityContextHolder.clearContext();
    }

    @Test
    void bannedUserIsRefusedWhateverTheRuleCountsBy() {
        NODE.change(CLIENTS, "{'client':'ann','banFor':'1h'}");
        List<Runnable> calls = List.of(
                jobs::shared,
                () -> jobs.byArgument("acme"),
                () -> jobs.publisher().block());

        SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken("bob", "", "USER"));
        calls.forEach(Runnable::run);

        SecurityContextHolder.getContext().setAuthentication(new TestingAuthenticationToken("ann", "", "USER"));
        calls.forEach(call -> assertThatThrownBy(call::run)
                .isInstanceOfSatisfying(
                        RateLimitExceededException.class,
                        refusal -> assertThat(refusal.decision().outcome()).isEqualTo(Decision.Outcome.BANNED)));
    }

    @Test
    void permitIsFreeByTheTimeTheCallerHasTheResult() {
        for (int call = 0; call < 50; call++) {
            CompletableFuture<String> work = new CompletableFuture<>();
            CompletableFuture<String> next =
                    jobs.future(work).thenCompose(first -> jobs.future(CompletableFuture.completedFuture("second")));
            work.complete("first");

            assertThat(next).isCompletedWithValue("second");
        }
        assertThat(jobs.publisher().repeat(49).count().block()).isEqualTo(50);
    }

    @Test
    void cancellingTheFutureCancelsTheWorkAndFreesThePermit() {
        CompletableFuture<String> work = new CompletableFuture<>();

        jobs.future(work).cancel(true);

        assertThat(work).isCancelled();
        assertThat(jobs.future(CompletableFuture.completedFuture("next"))).isCompletedWithValue("next");
    }
}
