package dev.ratelimit.test;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.when;

import dev.ratelimit.Client;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.webmvc.test.autoconfigure.WebMvcTest;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.assertj.MockMvcTester;

@WebMvcTest(
        properties = {
            "spring.config.name=none",
            "ratelimit.plans.free=2/min",
            "ratelimit.plans.paid=5/min",
            "ratelimit.client.key=header:X-API-Key",
            "ratelimit.rules.org.path=/api",
            "ratelimit.rules.org.key=account"
        })
@AutoConfigureRateLimit
class LookedUpAccountsTest {

    @MockitoBean
    SubscriptionLookup lookup;

    @Test
    void accountIsExhaustedByItsOwnIdOnThePlanOfItsClients(
            @Autowired MockMvcTester mvc, @Autowired RateLimitTester limits) {
        when(lookup.find("ann")).thenReturn(Optional.of(Subscription.of("paid").inAccount("acme")));
        assertThat(mvc.get().uri("/api").header("X-API-Key", "ann")).hasStatusOk();

        limits.exhaust("org", Client.of("acme"));

        assertThat(mvc.get().uri("/api").header("X-API-Key", "ann")).hasStatus(429);
    }
}
