package dev.ratelimit.internal.aspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.ratelimit.annotation.RateLimited;
import java.security.Principal;
import java.util.HashMap;
import org.junit.jupiter.api.Test;

class MissingPropertiesTest {

    record Order(Customer customer, int[] lines) {}

    static class Customer {
        public String region;

        public String getEmail() {
            return "";
        }

        public boolean isActive() {
            return true;
        }
    }

    abstract static class Event {}

    static class Misspelt {
        @RateLimited(limit = "1/h", key = "#order.customer?.emial")
        public void place(Order order) {}
    }

    static class MisspeltCost {
        @RateLimited(limit = "1/h", cost = "#p0.size + 1")
        public void place(Order order) {}
    }

    static class Plausible {
        @RateLimited(
                limit = "1/h",
                key = {"#order.customer.email", "#order.customer.region", "#order.customer.active"},
                cost = "#order.lines.length")
        public void place(Order order) {}

        @RateLimited(
                limit = "1/h",
                key = {"#map.id", "#any.id", "#user.id", "#event.id", "#generic.id", "#order.customer.getTier()"})
        public <T> void open(
                HashMap<String, String> map, Object any, Principal user, Event event, T generic, Order order) {}
    }

    @Test
    void propertyThatTheTypeLacksStopsStartUp() {
        Contexts.with(Misspelt.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasStackTraceContaining("Customer has no public property 'emial'"));
        Contexts.with(MisspeltCost.class)
                .run(context -> assertThat(context)
                        .getFailure()
                        .hasStackTraceContaining("Order has no public property 'size'"));
    }

    @Test
    void propertyThatExistsOrWellMayDoesNot() {
        Contexts.with(Plausible.class).run(context -> assertThat(context).hasNotFailed());
    }
}
