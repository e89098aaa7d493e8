package dev.ratelimit.internal.aspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.WebApplicationContextRunner;
import org.springframework.mock.web.MockHttpServletRequest;
import org.springframework.scheduling.annotation.Async;
import org.springframework.scheduling.annotation.EnableAsync;
import org.springframework.security.authentication.TestingAuthenticationToken;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.web.context.request.RequestContextHolder;
import org.springframework.web.context.request.ServletRequestAttributes;

/** An {@code @Async} method is charged on its executor's thread, under the keys of the thread that called. */
class AsyncCallersTest {

    @EnableAsync
    static class Features {}

    static class Reports {
        @Async
        @RateLimited(limit = "1/h", key = "principal")
        public CompletableFuture<String> ofUser() {
            return CompletableFuture.completedFuture("done");
        }
    }

    @Async
    static class Exports {
        @RateLimited(limit = "1/h", key = "client")
        public CompletableFuture<String> ofClient() {
            return CompletableFuture.completedFuture("done");
        }
    }

    @AfterEach
    void leaveTheThreadClean() {
        SecurityContextHolder.clearContext();
        RequestContextHolder.resetRequestAttributes();
    }

    @Test
    void eachUserHasABucket() {
        Contexts.with(Features.class, Reports.class).run(context -> {
            Reports reports = context.getBean(Reports.class);

            assertThat(Stream.of("ann", "bob", "ann").map(user -> {
                        SecurityContextHolder.getContext()
                                .setAuthentication(new TestingAuthenticationToken(user, "", "ROLE_USER"));
                        return passes(reports.ofUser());
                    }))
                    .containsExactly(true, true, false);
        });
    }

    @Test
    void eachClientHasABucketThoughItsRequestEndsFirst() {
        Queue<Runnable> queued = new ArrayDeque<>();
        new WebApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withUserConfiguration(Features.class, Exports.class)
                .withBean("taskExecutor", Executor.class, () -> queued::add)
                .withPropertyValues(
                        "ratelimit.store=memory",
                        "ratelimit.client.key=header:X-Key",
                        "ratelimit.client.unlisted=client")
                .run(context -> {
                    List<CompletableFuture<String>> exports = new ArrayList<>();
                    for (String client : List.of("ann", "bob", "ann")) {
                        MockHttpServletRequest request = new MockHttpServletRequest();
                        request.addHeader("X-Key", client);
                        RequestContextHolder.setRequestAttributes(new ServletRequestAttributes(request));
                        exports.add(context.getBean(Exports.class).ofClient());
                        request.removeHeader("X-Key");
                        RequestContextHolder.resetRequestAttributes();
                    }
                    queued.forEach(Runnable::run);

                    assertThat(exports).map(AsyncCallersTest::passes).containsExactly(true, true, false);
                });
    }

    private static boolean passes(CompletableFuture<String> call) {
        Throwable failure = call.handle((result, thrown) -> thrown).join();
        if (failure != null) {
            assertThat(failure).hasCauseInstanceOf(RateLimitExceededException.class);
        }
        return failure == null;
    }
}
