package dev.ratelimit.web;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.app.Reply;
import dev.ratelimit.testing.MutableClock;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.http.HttpHeaders;

/** Describes an application whose buckets are on a frozen clock, so that every figure is exact. */
final class Setup {

    private final List<Class<?>> beans = new ArrayList<>(List.of(FrozenClock.class, Echo.class));
    private final List<String> properties = new ArrayList<>();

    @Configuration(proxyBeanMethods = false)
    static class FrozenClock {
        @Bean
        MutableClock rateLimitClock() {
            return new MutableClock();
        }
    }

    static Setup with(Class<?>... beans) {
        Setup setup = new Setup();
        setup.beans.addAll(List.of(beans));
        return setup;
    }

    Setup set(String... more) {
        properties.addAll(List.of(more));
        return this;
    }

    Setup rule(String name, String... fields) {
        Stream.of(fields).forEach(field -> properties.add("ratelimit.rules." + name + "." + field));
        return this;
    }

    App start() {
        return App.start(beans, properties.toArray(String[]::new));
    }

    App startSecured() {
        return App.startSecured(beans, properties.toArray(String[]::new));
    }

    static long left(App app, String rule, String id) {
        return app.bean(RateLimiter.class).peek(rule, Client.of(id)).remaining();
    }

    /** A refund follows the response, so the caller can be ahead of it. */
    static void awaitLeft(App app, String rule, String id, long expected) {
        await().pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofSeconds(30))
                .untilAsserted(() -> assertThat(left(app, rule, id)).isEqualTo(expected));
    }

    static void advance(App app, long seconds) {
        app.bean(MutableClock.class).advance(Duration.ofSeconds(seconds));
    }

    static Reply form(App app, String path, String body) {
        return app.send("POST", path, body, "Content-Type", "application/x-www-form-urlencoded");
    }

    static String[] basic(String user, String password) {
        return new String[] {"Authorization", "Basic " + HttpHeaders.encodeBasicAuth(user, password, UTF_8)};
    }
}
