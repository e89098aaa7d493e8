package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ReactiveWebApplicationContextRunner;

class PlainMethodsTest {

    private final ReactiveWebApplicationContextRunner runner = new ReactiveWebApplicationContextRunner()
            .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
            .withBean(Exports.class);

    static class Exports {
        @RateLimited(value = "export", limit = "5/min")
        public String export() {
            return "export";
        }
    }

    @Test
    void serviceMethodThatCannotSeeItsCallerStopsStartUp() {
        runner.run(context -> assertThat(context)
                .getFailure()
                .rootCause()
                .hasMessageContaining("Exports.export() cannot see in WebFlux"));
    }

    @Test
    void itStartsOnceItsKeyNeedsNoCaller() {
        runner.withPropertyValues("ratelimit.rules.export.key=global")
                .run(context ->
                        assertThat(context.getBean(Exports.class).export()).isEqualTo("export"));
    }
}
