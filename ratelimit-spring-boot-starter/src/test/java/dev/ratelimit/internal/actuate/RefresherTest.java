package dev.ratelimit.internal.actuate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.RuleSet;
import java.time.Clock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ApplicationContext;
import org.springframework.mock.env.MockEnvironment;

/** The compatibility module tests a refresh with Spring Cloud itself. */
@ExtendWith(OutputCaptureExtension.class)
class RefresherTest {

    private final ApplicationContextRunner runner =
            new ApplicationContextRunner().withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class));
    private final MockEnvironment environment = new MockEnvironment();

    @Test
    void settingsThatCannotBeReadKeepTheRulesAndShowNoValue() {
        runner.run(context -> {
            LivePolicy policy = context.getBean(LivePolicy.class);
            RuleSet before = policy.configured();
            Refresher refresher = refresher(context);
            environment.setProperty("ratelimit.client.members.paid", "sk-secret,${keys}");
            environment.setProperty("keys", "${ratelimit.client.members.paid}");

            refresher.refresh();

            assertThat(policy.configured()).isSameAs(before);
            assertThat(refresher.latest().orElseThrow().problem())
                    .contains("placeholder")
                    .doesNotContain("sk-secret");
        });
    }

    @ParameterizedTest
    @CsvSource({
        "ratelimit.enabled, true, 2",
        "ratelimit.enabled, false, 0",
        "ratelimit.overload.enabled, true, 0",
    })
    void startUpAndRefreshWarnOfNoRulesOnlyWhereRulesAreExpected(
            String name, String value, int warnings, CapturedOutput output) {
        environment.setProperty(name, value);
        runner.withPropertyValues(name + "=" + value).run(context -> {
            Refresher refresher = refresher(context);
            environment.setProperty("ratelimit.plans.gold", "9/h");
            refresher.refresh();
        });

        assertThat(output.getAll()).contains("were refreshed");
        assertThat(output.getAll().lines().filter(line -> line.contains("No rate limit rules were found")))
                .hasSize(warnings);
    }

    private Refresher refresher(ApplicationContext context) {
        return new Refresher(
                environment,
                context.getBean(Callers.class).options(),
                context.getBean(ConfiguredRules.class),
                context.getBean(LivePolicy.class),
                Clock.systemUTC());
    }
}
