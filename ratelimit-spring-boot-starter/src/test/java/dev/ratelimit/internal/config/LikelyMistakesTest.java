package dev.ratelimit.internal.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;

@ExtendWith(OutputCaptureExtension.class)
class LikelyMistakesTest {
    static class Reports {
        @RateLimited(value = "reports", limit = "70/min")
        public void one() {}

        @RateLimited(value = "reports")
        public void other() {}
    }

    @ParameterizedTest
    @ValueSource(strings = {"/api/.*", ".*", "/api/.+", "/u/\\d+", "/u/[0-9]+", "/{a}/.*/{b}", "/a(/b)?", "/a.*/b"})
    void regularExpressionStopsStartUp(String pattern) {
        assertThatThrownBy(() -> warnings("path: '" + pattern + "'"))
                .hasMessageContainingAll("api.path", "regular expression");
        assertThatThrownBy(() -> warnings("path: /**, exclude: '" + pattern + "'"))
                .hasMessageContaining("api.exclude");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "/api/**",
                "/*.*",
                "/logo.*",
                "/{id:\\d{1,3}}/{n:[a-z]+}",
                "/{a}.*",
                "/c++",
                "/{a}|{b}",
                "/{a:[^\\/; ]+}/{b}",
                "/Items(1)",
                "/.{name}",
                "/.well-known/*"
            })
    void pathPatternDoesNot(String pattern) {
        assertThat(warnings("path: '" + pattern + "'")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"/u/{id} /o/{order}", "/u/{id};/o/{order}", "/u/{id}|/o/{order}", "/u/{id}//{tab}", "/{a}/:b/{c}"
            })
    void slipBetweenTwoVariablesStopsStartUp(String pattern) {
        assertThatThrownBy(() -> warnings("path: '" + pattern + "'")).hasMessageContainingAll("api.path", pattern);
    }

    @Test
    void thresholdsWithoutAQuotaArePointedOut() {
        assertThat(warnings("limit: 9/day, notify-at: 80%"))
                .singleElement()
                .asString()
                .contains("api.notify-at");
        assertThat(warnings("plans.paid: 9/month, notify-at: 80%")).isEmpty();
    }

    @Test
    void startUpWarnsOnceOfEachAndGoesOn(CapturedOutput output) {
        new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withBean(Reports.class)
                .withPropertyValues("ratelimit.rules.reports.notify-at=80%", "ratelimit.rules.b.path=/b")
                .run(context -> assertThat(context).hasNotFailed());
        assertThat(output.getAll()).containsOnlyOnce("has the value '80%'");
    }

    private static List<String> warnings(String fields) {
        return ConfiguredRules.likelyMistakes(Typed.rules(Typed.yaml("ratelimit.rules.api: {" + fields + "}")));
    }
}
