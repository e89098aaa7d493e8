package dev.ratelimit.operate;

import dev.ratelimit.Client;
import dev.ratelimit.QuotaThresholdEvent;
import dev.ratelimit.RateLimiter;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.app.App;
import dev.ratelimit.app.Echo;
import dev.ratelimit.internal.subscription.Database;
import dev.ratelimit.testing.MutableClock;
import dev.ratelimit.testing.StoreProcess;
import java.time.Clock;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.context.event.EventListener;
import org.springframework.core.env.Environment;
import org.springframework.http.ResponseEntity;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestHeader;
import org.springframework.web.bind.annotation.RestController;

/** Instances of a paid API, whose accounts are in one {@link Database}. */
final class Shop implements AutoCloseable {
    private static final Map<String, Shop> OPEN = new ConcurrentHashMap<>();

    final Database database = new Database();
    final Queue<QuotaThresholdEvent> events = new ConcurrentLinkedQueue<>();
    final MutableClock clock = new MutableClock(Instant.parse("2027-03-02T00:00:00Z"));
    private final String id = UUID.randomUUID().toString();
    private final List<Instance> instances = new ArrayList<>();

    @RestController
    @Import(Reports.class)
    static class Api {
        private final Shop shop;
        private final ObjectProvider<Reports> reports;
        private final ObjectProvider<RateLimiter> limiter;

        Api(Environment environment, ObjectProvider<Reports> reports, ObjectProvider<RateLimiter> limiter) {
            this.limiter = limiter;
            shop = OPEN.get(environment.getRequiredProperty("shop"));
            this.reports = reports;
        }

        @Bean
        SubscriptionLookup lookup() {
            return shop.database;
        }

        @Bean
        Clock rateLimitClock() {
            return shop.clock;
        }

        @EventListener
        void hear(QuotaThresholdEvent event) {
            shop.events.add(event);
        }

        @GetMapping("/api/status/{status}")
        ResponseEntity<String> status(@PathVariable int status) {
            return ResponseEntity.status(status).body("");
        }

        @GetMapping("/api/throws")
        String fail() {
            throw new IllegalStateException("broken");
        }

        @GetMapping("/api/report")
        String report() {
            return reports.getObject().report();
        }

        @GetMapping("/api/asks")
        String asks(@RequestHeader("X-API-Key") String key) {
            return limiter.getObject()
                    .tryAcquire("scarce", Client.of(key))
                    .orThrow()
                    .rule();
        }

        @GetMapping("/api/scarce")
        String scarce() {
            return reports.getObject().scarce();
        }
    }

    static class Reports {
        @RateLimited(value = "scarce", limit = "1/day")
        String scarce() {
            return "scarce";
        }

        @RateLimited
        String report() {
            return "report";
        }
    }

    Shop() {
        OPEN.put(id, this);
    }

    /** On that store with the default timeout, or in memory on this shop's clock. */
    Instance start(@Nullable StoreProcess store, String... properties) {
        List<String> all = new ArrayList<>(List.of(properties));
        all.addAll(List.of("shop=" + id, "ratelimit.rules.api.path=/api/**", "spring.application.name=shop-" + id));
        all.addAll(store == null ? List.of("ratelimit.store=memory") : List.of(store.settings()));
        all.addAll(Stream.of(Instance.open())
                .filter(property -> !property.contains("unlisted"))
                .toList());
        Instance instance = new Instance(App.start(List.of(Echo.class, Api.class), all.toArray(String[]::new)));
        instances.add(instance);
        return instance;
    }

    static long usedThisMonth(Instance instance, String customer) {
        return instance.app().bean(RateLimiter.class).usage(Client.of(customer)).stream()
                .filter(usage -> usage.rule().equals("api") && usage.limit().endsWith("month"))
                .findAny()
                .orElseThrow()
                .used();
    }

    @Override
    public void close() {
        instances.forEach(Instance::close);
        OPEN.remove(id);
    }
}
