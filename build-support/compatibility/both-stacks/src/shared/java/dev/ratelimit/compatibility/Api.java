package dev.ratelimit.compatibility;

import dev.ratelimit.Client;
import dev.ratelimit.RateLimitExceededException;
import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.annotation.RateLimited;
import dev.ratelimit.reactive.ReactiveRateLimiter;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.security.core.userdetails.User;
import org.springframework.security.core.userdetails.UserDetails;
import org.springframework.web.bind.annotation.CrossOrigin;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.cors.CorsConfiguration;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;

/** One application for both stacks, apart from its security and its resolvers. */
@Configuration(proxyBeanMethods = false)
@EnableAutoConfiguration
@Import({Api.Pages.class, Api.Reports.class, Api.CatchAll.class, Api.OwnAnswer.class})
class Api {

    static final String SITE = "https://shop.example";

    static final String WITH_CSRF = "/actuator/ratelimit/plans/free";

    record Order(String customer, int items) {}

    static List<String> properties(String... more) {
        return Stream.concat("""
                        ratelimit.redis.timeout=30s
                        ratelimit.client.plan-from=authority:ROLE_
                        ratelimit.client.trusted-proxies=127.0.0.1
                        ratelimit.block=203.0.113.9
                        ratelimit.exempt=198.51.100.7
                        ratelimit.usage-path=/private/usage
                        ratelimit.response.headers=x-ratelimit, ietf-draft-11
                        ratelimit.rules.ip.path=/open/ip, /cors/*, /actuator/health
                        ratelimit.rules.ip.key=ip
                        ratelimit.rules.ip.limit=2/h
                        ratelimit.rules.address.path=/private/**
                        ratelimit.rules.address.key=ip
                        ratelimit.rules.address.limit=6/h
                        ratelimit.rules.user.path=/private/**
                        ratelimit.rules.user.limit=1/h
                        ratelimit.rules.user.plans.paid=2/h
                        ratelimit.rules.login.path=/login, /form
                        ratelimit.rules.login.key=param:username
                        ratelimit.rules.login.limit=2/h
                        ratelimit.rules.login.count=failures
                        ratelimit.rules.book.path=/books/{id}
                        ratelimit.rules.book.key=path:id
                        ratelimit.rules.book.limit=1/h
                        ratelimit.rules.tenant.path=/open/tenant
                        ratelimit.rules.tenant.key=bean:tenant
                        ratelimit.rules.tenant.limit=1/h
                        ratelimit.rules.one.path=/one/*
                        ratelimit.rules.one.limit=1 concurrent
                        ratelimit.rules.month.path=/month/*
                        ratelimit.rules.month.limit=2/month
                        ratelimit.rules.failures.path=/missing
                        ratelimit.rules.failures.key=ip
                        ratelimit.rules.failures.limit=1/h
                        ratelimit.rules.failures.count=failures
                        ratelimit.rules.queue.path=/open/queue
                        ratelimit.rules.queue.limit=1/min
                        ratelimit.rules.queue.max-wait=1m
                        ratelimit.rules.provider.programmatic=true
                        ratelimit.rules.provider.limit=1/h
                        management.endpoints.web.exposure.include=health, metrics, ratelimit, ratelimitclients, ratelimitui
                        management.endpoint.ratelimit.access=unrestricted
                        management.endpoint.ratelimitclients.access=unrestricted
                        """.lines(), Stream.of(more)).toList();
    }

    static List<UserDetails> users() {
        return Stream.of("ann USER", "bob PAID", "cy USER", "ops OPERATOR")
                .map(user -> user.split(" ", 2))
                .map(user -> User.withUsername(user[0])
                        .password("{noop}secret")
                        .roles(user[1])
                        .build())
                .toList();
    }

    static CorsConfiguration cors() {
        CorsConfiguration cors = new CorsConfiguration().applyPermitDefaultValues();
        cors.setAllowedOrigins(List.of(SITE));
        return cors;
    }

    /** It blocks, as a database would. */
    @Bean
    SubscriptionLookup lookup() {
        return id -> Mono.just(id)
                .filter("cy"::equals)
                .map(cy -> Subscription.of("paid"))
                .blockOptional();
    }

    static class Reports {

        @RateLimited(value = "report", limit = "1/h")
        public Mono<String> one() {
            return Mono.just("report");
        }

        @RateLimited("report")
        public Flux<String> many() {
            return Flux.just("a", "b");
        }
    }

    @RestController
    static class Pages {

        static final AtomicInteger HANDLED = new AtomicInteger();
        static volatile CompletableFuture<String> held = new CompletableFuture<>();

        private final Reports reports;

        Pages(Reports reports) {
            this.reports = reports;
        }

        @RequestMapping({"/open/*", "/private/page", "/cors/security", "/one/text", "/month/page"})
        String page() {
            return "page";
        }

        @CrossOrigin(SITE)
        @GetMapping("/cors/handler")
        String crossOrigin() {
            return "page";
        }

        @GetMapping("/books/{id}")
        String book(@PathVariable("id") long id) {
            return "book";
        }

        @GetMapping("/one/nothing")
        @ResponseStatus(HttpStatus.NO_CONTENT)
        void nothing() {}

        @GetMapping("/one/held")
        Mono<String> held() {
            HANDLED.incrementAndGet();
            return Mono.fromFuture(held, true);
        }

        @GetMapping({"/one/broken", "/month/broken"})
        String broken() {
            throw new IllegalStateException("Broken on purpose");
        }

        @RateLimited(value = "plain", limit = "1/h")
        @GetMapping("/plain")
        String plain() {
            HANDLED.incrementAndGet();
            return "plain";
        }

        @RateLimited(value = "mono", limit = "1/h")
        @GetMapping("/mono")
        Mono<String> mono() {
            HANDLED.incrementAndGet();
            return Mono.just("mono");
        }

        @RateLimited(value = "attempts", limit = "4/h", key = "ip")
        @RateLimited(value = "items", limit = "5/h", key = "#p0.customer", cost = "#p0.items")
        @PostMapping("/orders/plain")
        Order plainOrder(@RequestBody Order order) {
            HANDLED.incrementAndGet();
            return order;
        }

        @RateLimited("attempts")
        @RateLimited(value = "items", cost = "#p0.items")
        @PostMapping("/orders/mono")
        Mono<Order> monoOrder(@RequestBody Order order) {
            HANDLED.incrementAndGet();
            return Mono.just(order);
        }

        @RateLimited("attempts")
        @RateLimited(value = "items", cost = "#p0.items")
        @PostMapping("/orders/created")
        @ResponseStatus(HttpStatus.CREATED)
        Order createdOrder(@RequestBody Order order) {
            if (order.customer().isEmpty()) {
                throw new UnsupportedOperationException();
            }
            HANDLED.incrementAndGet();
            return order;
        }

        @ExceptionHandler
        ResponseEntity<String> unsupported(UnsupportedOperationException failure) {
            return ResponseEntity.status(422).body("nobody");
        }

        @GetMapping("/reports/one")
        Mono<String> report() {
            return reports.one();
        }

        @GetMapping("/reports/many")
        Mono<String> reports() {
            return reports.many().last();
        }
    }

    @RestController
    static class CatchAll {

        private final ReactiveRateLimiter limiter;

        CatchAll(ReactiveRateLimiter limiter) {
            this.limiter = limiter;
        }

        @GetMapping("/provider")
        Mono<String> provider() {
            return limiter.call("provider", Client.of("carrier"), Mono.just("sent"));
        }

        @ExceptionHandler
        ResponseEntity<String> anything(Exception failure) {
            return ResponseEntity.internalServerError().body("oops");
        }
    }

    @RestController
    static class OwnAnswer {

        @RateLimited(value = "own", limit = "1/h")
        @GetMapping("/own")
        String own() {
            return "own";
        }

        @ExceptionHandler
        ResponseEntity<String> refused(RateLimitExceededException refusal) {
            return ResponseEntity.status(429)
                    .body("Slow down: " + refusal.decision().rule());
        }
    }
}
