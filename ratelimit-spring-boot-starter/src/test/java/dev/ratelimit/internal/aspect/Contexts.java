package dev.ratelimit.internal.aspect;

import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.autoconfigure.RateLimitAutoConfiguration;
import dev.ratelimit.testing.MutableClock;
import org.springframework.boot.autoconfigure.AutoConfigurations;
import org.springframework.boot.test.context.runner.ApplicationContextRunner;

/** Applications without a web server, on a frozen clock. */
final class Contexts {

    static final int PLENTY = 100;

    private Contexts() {}

    static ApplicationContextRunner with(Class<?>... beans) {
        return new ApplicationContextRunner()
                .withConfiguration(AutoConfigurations.of(RateLimitAutoConfiguration.class))
                .withBean("rateLimitClock", MutableClock.class, MutableClock::new)
                .withUserConfiguration(beans);
    }

    /** How many calls pass before the first refusal, up to {@link #PLENTY}. */
    static int passes(Runnable call) {
        for (int passed = 0; passed < PLENTY; passed++) {
            try {
                call.run();
            } catch (RateLimitExceededException refused) {
                return passed;
            }
        }
        return PLENTY;
    }
}
