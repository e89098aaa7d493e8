package com.example.aot;

import dev.ratelimit.annotation.RateLimited;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.context.annotation.Bean;
import org.springframework.security.config.Customizer;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

@SpringBootApplication(proxyBeanMethods = false)
public class Orders {

    public static void main(String[] args) {
        SpringApplication.run(Orders.class, args);
    }

    @Bean
    SecurityFilterChain security(HttpSecurity http) {
        return http.httpBasic(Customizer.withDefaults()).build();
    }

    public record Order(String customer) {}

    @RestController
    public static class Api {

        @GetMapping("/api/hello")
        public String hello() {
            return "hello";
        }

        @GetMapping("/order")
        @RateLimited(value = "orders", limit = "1/h", key = "#order.customer")
        public String order(Order order) {
            return order.customer();
        }
    }
}
