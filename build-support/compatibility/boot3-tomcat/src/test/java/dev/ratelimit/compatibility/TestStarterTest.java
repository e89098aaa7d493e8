package dev.ratelimit.compatibility;

import static org.assertj.core.api.Assertions.assertThat;
import static org.mockito.Mockito.when;
import static org.springframework.test.web.servlet.request.MockMvcRequestBuilders.get;
import static org.springframework.test.web.servlet.result.MockMvcResultMatchers.status;

import dev.ratelimit.Client;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.test.AutoConfigureRateLimit;
import dev.ratelimit.test.RateLimitTester;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.autoconfigure.web.servlet.WebMvcTest;
import org.springframework.security.test.context.support.WithMockUser;
import org.springframework.test.context.ContextConfiguration;
import org.springframework.test.context.bean.override.mockito.MockitoBean;
import org.springframework.test.web.servlet.MockMvc;

@WebMvcTest(
        properties = {
            "ratelimit.store=redis",
            "ratelimit.rules.user.path=/filtered",
            "ratelimit.plans.paid=5/min, 100/month"
        })
@ContextConfiguration(classes = Shop.Pages.class)
@AutoConfigureRateLimit
@WithMockUser("ann")
class TestStarterTest {

    @MockitoBean
    private SubscriptionLookup lookup;

    @Autowired
    private MockMvc mvc;

    @Autowired
    private RateLimitTester limits;

    @Nested
    class EachTest {

        @RepeatedTest(2)
        void startsCleanAndLooksUpOnItsOwnThread() throws Exception {
            List<Thread> askedOn = new ArrayList<>();
            when(lookup.find("ann")).thenAnswer(call -> {
                askedOn.add(Thread.currentThread());
                return Optional.of(Subscription.of("paid"));
            });
            mvc.perform(get("/filtered")).andExpect(status().isOk());
            assertThat(askedOn).containsExactly(Thread.currentThread());

            limits.exhaust("user", Client.of("ann"));
            limits.advance(Duration.ofDays(30));
            mvc.perform(get("/filtered")).andExpect(status().isTooManyRequests());
            limits.advance(Duration.ofDays(1));
            mvc.perform(get("/filtered")).andExpect(status().isOk());
            limits.exhaust("user", Client.of("ann"));
        }
    }
}
