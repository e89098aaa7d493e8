package dev.ratelimit.test;

import dev.ratelimit.Subscription;
import dev.ratelimit.SubscriptionLookup;
import dev.ratelimit.annotation.RateLimited;
import java.util.Optional;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.http.HttpStatus;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.stereotype.Component;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** A paid API, with its customers in a database and its limits configured for Redis. */
@SpringBootApplication(proxyBeanMethods = false)
class Shop {

    @RestController
    static class Api {
        @GetMapping("/api")
        void api() {}

        @GetMapping("/login")
        @ResponseStatus(HttpStatus.UNAUTHORIZED)
        void login() {}

        @GetMapping("/search")
        @RateLimited(value = "search", limit = "1/s")
        void search() {}
    }

    @Component
    static class Customers implements SubscriptionLookup {
        private final JdbcTemplate database;

        Customers(JdbcTemplate database) {
            this.database = database;
        }

        @Override
        public Optional<Subscription> find(String id) {
            if (id.equals("broken")) {
                throw new IllegalStateException("The database is down");
            }
            return database.queryForList("select plan from customer where id = ?", String.class, id).stream()
                    .findFirst()
                    .map(Subscription::of);
        }
    }
}
