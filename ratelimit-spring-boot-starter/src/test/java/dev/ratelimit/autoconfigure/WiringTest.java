package dev.ratelimit.autoconfigure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.testing.RedisProcess;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.SocketTimeoutException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
@Tag("servers")
class WiringTest {

    private final ApplicationContextRunner runner =
            new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class));

    static class Mailer {
        @RateLimited(limit = "1/h")
        public void send() {}
    }

    @Test
    void lazyApplicationLimitsPathsAndMethodsWithoutPostProcessorWarnings(CapturedOutput output) {
        try (App app = App.start(
                List.of(Echo.class, Mailer.class),
                "spring.main.lazy-initialization=true",
                "ratelimit.rules.api.path=/api/**",
                "ratelimit.rules.api.limit=1/h")) {
            app.bean(Mailer.class).send();

            assertThatThrownBy(app.bean(Mailer.class)::send).isInstanceOf(RateLimitExceededException.class);
            assertThat(app.statuses(2, "/api/x")).containsExactly(200, 429);
        }
        assertThat(output.getAll())
                .contains("per instance")
                .doesNotContain("not eligible for getting processed", "has no effect");
    }

    @Test
    void switchedOffItLimitsNothingAndConnectsNowhere() throws IOException {
        try (ServerSocket redis = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
                App app = App.start(
                        List.of(Echo.class, Mailer.class),
                        "ratelimit.enabled=false",
                        "ratelimit.redis.url=redis://127.0.0.1:" + redis.getLocalPort(),
                        "ratelimit.block=127.0.0.1",
                        "ratelimit.rules.api.path=/api/**",
                        "ratelimit.rules.api.limit=0")) {
            app.bean(Mailer.class).send();
            app.bean(Mailer.class).send();

            assertThat(app.statuses(2, "/api/x")).containsExactly(200, 200);
            assertThat(app.get("/api/x").header("X-RateLimit-Limit")).isNull();
            assertThat(app.bean(RateLimiter.class)
                            .tryAcquire("api", Client.of("a"))
                            .allowed())
                    .isTrue();
            redis.setSoTimeout(100);
            assertThatThrownBy(redis::accept).isInstanceOf(SocketTimeoutException.class);
        }
    }

    @Test
    void regionShareScalesPlansRulesAndAnnotationsRoundingUp() {
        runner.withBean(Mailer.class)
                .withPropertyValues(
                        "ratelimit.region-share=0.1",
                        "ratelimit.rules.by-plan.programmatic=true",
                        "ratelimit.rules.own.programmatic=true",
                        "ratelimit.rules.own.limit=30/h burst 41")
                .run(context -> {
                    RateLimiter limiter = context.getBean(RateLimiter.class);

                    assertThat(limiter.peek("by-plan", Client.of("a")).limit()).isEqualTo(6);
                    assertThat(limiter.peek("by-plan", Client.of("a", "paid")).limit())
                            .isEqualTo(60);
                    assertThat(limiter.peek("own", Client.of("a")).limit()).isEqualTo(5);
                    assertThat(limiter.peek("mailer-send", Client.of("a")).limit())
                            .isEqualTo(1);
                });
    }

    @Test
    void whatProxyManagerCannotDoIsRefusedAtStartUp() {
        try (RedisProcess redis = RedisProcess.start()) {
            Map.of("algorithm", "sliding-log", "max-wait", "2s", "ban", "1h")
                    .forEach((field, value) -> runner.withPropertyValues(
                                    "ratelimit.store=proxy-manager",
                                    "ratelimit.redis.url=" + redis.url(),
                                    "ratelimit.rules.job.programmatic=true",
                                    "ratelimit.rules.job." + field + "=" + value)
                            .run(context -> assertThat(context)
                                    .getFailure()
                                    .rootCause()
                                    .hasMessageContainingAll(
                                            "ratelimit.rules.job." + field + " has the value '" + value + "'",
                                            "Set ratelimit.store to redis")));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "rules.job.count=failures, count: failures",
        "rules.job.ban=1h, a ban",
        "rules.job.max-wait=1s, max-wait",
        "on-store-failure=closed, closed",
        "rules.job.algorithm=sliding-log, sliding-log",
        "rules.job.limit=3 concurrent, only concurrent"
    })
    void ruleThatMustBeExactRefusesItsOwnToleranceAndIgnoresTheDefault(String setting, String obstacle) {
        var exact = runner.withPropertyValues("ratelimit.rules.job.programmatic=true", "ratelimit." + setting);

        exact.withPropertyValues("ratelimit.tolerance=5%")
                .run(context -> assertThat(context).hasNotFailed());
        exact.withPropertyValues("ratelimit.rules.job.tolerance=5%")
                .run(context ->
                        assertThat(context).getFailure().rootCause().hasMessageContainingAll(obstacle, "stays exact"));
    }

    @Test
    void toleranceNeedsTheRedisStoreAndTheFleet() {
        try (RedisProcess redis = RedisProcess.start()) {
            Map.of("store=proxy-manager", "Set ratelimit.store to redis", "fleet.enabled=false", "number of instances")
                    .forEach((setting, cause) -> runner.withPropertyValues(
                                    "ratelimit." + setting,
                                    "ratelimit.redis.url=" + redis.url(),
                                    "ratelimit.rules.job.programmatic=true",
                                    "ratelimit.tolerance=5%")
                            .run(context -> assertThat(context)
                                    .getFailure()
                                    .rootCause()
                                    .hasMessageContainingAll("has a tolerance", cause)));
        }
    }

    @Test
    void settingsUnderAnotherPrefixLeaveASignInTheLog(CapturedOutput output) {
        runner.withPropertyValues("spring.ratelimit.rules.api.path=/api/**")
                .run(context -> assertThat(output.getAll()).contains("No rate limit rules were found"));
    }

    @Test
    void accountRuleIsWarnedOfOnlyIfNothingNamesAccounts(CapturedOutput output) {
        String[] rule = {"ratelimit.rules.org.programmatic=true", "ratelimit.rules.org.key=account"};
        runner.withPropertyValues(rule)
                .withPropertyValues("ratelimit.client.account-from=claim:org")
                .run(context -> assertThat(context).hasNotFailed());
        assertThat(output.getAll()).doesNotContain("nothing names accounts");

        runner.withPropertyValues(rule)
                .run(context -> assertThat(output.getAll()).contains("Rule 'org' counts by account"));
    }

    @Test
    void pathRuleOutsideAServletApplicationIsWarnedOf(CapturedOutput output) {
        runner.withPropertyValues("ratelimit.rules.api.path=/api/**")
                .run(context -> assertThat(context).hasNotFailed());

        assertThat(output.getAll()).contains("The path of rule 'api' has no effect");
    }
}
