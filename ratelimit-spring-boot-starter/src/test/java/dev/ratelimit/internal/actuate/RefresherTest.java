package dev.ratelimit.internal.actuate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.internal.caller.Callers;
import dev.ratelimit.internal.config.ConfiguredRules;
import dev.ratelimit.internal.live.LivePolicy;
import dev.ratelimit.internal.model.RuleSet;
import java.time.Clock;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.mock.env.MockEnvironment;

/** The compatibility module tests a refresh with Spring Cloud itself. */
class RefresherTest {

    @Test
    void settingsThatCannotBeReadKeepTheRulesAndShowNoValue() {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .run(context -> {
                    MockEnvironment environment = new MockEnvironment();
                    LivePolicy policy = context.getBean(LivePolicy.class);
                    RuleSet before = policy.configured();
                    Refresher refresher = new Refresher(
                            environment,
                            context.getBean(Callers.class).options(),
                            context.getBean(ConfiguredRules.class),
                            policy,
                            Clock.systemUTC());
                    environment.setProperty("ratelimit.client.members.paid", "sk-secret,${keys}");
                    environment.setProperty("keys", "${ratelimit.client.members.paid}");

                    refresher.refresh();

                    assertThat(policy.configured()).isSameAs(before);
                    assertThat(refresher.latest().orElseThrow().problem())
                            .contains("placeholder")
                            .doesNotContain("sk-secret");
                });
    }
}
