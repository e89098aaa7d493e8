package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;

import dev.ratelimit.RateLimiter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.context.ConfigurableApplicationContext;

@ExtendWith(OutputCaptureExtension.class)
class WebFluxTest {

    @EnableAutoConfiguration
    static class Reactive {}

    @Test
    void startUpSaysThatWebFluxIsUnsupported(CapturedOutput output) {
        assertThatRuntimeException()
                .isThrownBy(() ->
                        SpringApplication.run(Reactive.class, "--server.port=0", "--ratelimit.rules.api.path=/api/**"));

        assertThat(output).contains("APPLICATION FAILED TO START", "WebFlux is unsupported", "ratelimit.enabled=false");
    }

    @Test
    void startsWithLimitingSwitchedOff() {
        try (ConfigurableApplicationContext context =
                SpringApplication.run(Reactive.class, "--server.port=0", "--ratelimit.enabled=false")) {
            assertThat(context.getEnvironment().getProperty("local.server.port"))
                    .isNotNull();
            assertThat(context.getBeanNamesForType(RateLimiter.class)).hasSize(1);
        }
    }
}
