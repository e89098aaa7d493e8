package dev.ratelimit.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.when;

import dev.ratelimit.Client;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import java.time.Clock;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.context.annotation.Bean;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest
@AutoConfigureRateLimit
class SliceTest {

    @MockitoBean
    SubscriptionLookup lookup;

    @Autowired
    MockMvcTester mvc;

    @Autowired
    RateLimitTester limits;

    /** Spring Boot's usual way to give an application a clock. */
    @TestConfiguration(proxyBeanMethods = false)
    static class OwnClock {
        @Bean
        @ConditionalOnMissingBean
        Clock clock() {
            return Clock.systemUTC();
        }
    }

    @ParameterizedTest
    @CsvSource({"free, 2", "paid, 5"})
    void eachTestGetsTheAnswerOfItsOwnMock(String plan, String limit) {
        when(lookup.find("ann")).thenReturn(Optional.of(Subscription.of(plan)));

        assertThat(mvc.get().uri("/api").header("X-API-Key", "ann")).hasHeader("X-RateLimit-Limit", limit);
    }

    @Test
    void accountIsExhaustedThroughAUserOrByTheIdThatRequestsBring() {
        when(lookup.find("ann")).thenReturn(Optional.of(Subscription.of("paid").inAccount("acme")));
        when(lookup.find("bob")).thenReturn(Optional.of(Subscription.of("paid").inAccount("acme")));
        when(lookup.find("cy")).thenReturn(Optional.of(Subscription.of("paid")));

        limits.exhaust("org", Client.of("ann"));
        limits.exhaust("org", Client.of("initech"));

        assertThat(mvc.get().uri("/search").header("X-API-Key", "bob")).hasStatus(429);
        assertThat(mvc.get().uri("/search").header("X-API-Key", "cy").header("X-Org", "initech"))
                .hasStatus(429);
        assertThat(mvc.get().uri("/search").header("X-API-Key", "cy").header("X-Org", "other"))
                .hasStatusOk();
    }

    @Test
    void applicationKeepsItsOwnClock(@Autowired Clock clock) {
        assertThat(clock).isEqualTo(Clock.systemUTC());
    }

    @Nested
    class Inside {

        @RepeatedTest(2)
        void annotationGoesByTheTestsClock() {
            assertThat(mvc.get().uri("/search")).hasStatusOk();
            limits.advance(Duration.ofMillis(999));
            assertThat(mvc.get().uri("/search")).hasStatus(429);
            limits.advance(Duration.ofMillis(1));
            assertThat(mvc.get().uri("/search")).hasStatusOk();
        }
    }
}
