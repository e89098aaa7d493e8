package dev.ratelimit.web;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import org.junit.jupiter.api.Test;

class PlansTest {

    @Test
    void eachKeyGetsItsPlan() {
        try (App app = App.start(
                Echo.class,
                "ratelimit.plans.free=2/h",
                "ratelimit.plans.paid=3/h",
                "ratelimit.client.key=header:X-API-Key",
                "ratelimit.client.unlisted=client",
                "ratelimit.client.members.paid=gold",
                "ratelimit.rules.api.path=/api/**")) {
            assertThat(app.statuses(3, "/api/x", "X-API-Key", "plain")).containsExactly(200, 200, 429);
            assertThat(app.statuses(4, "/api/x", "X-API-Key", "gold")).containsExactly(200, 200, 200, 429);
        }
    }
}
