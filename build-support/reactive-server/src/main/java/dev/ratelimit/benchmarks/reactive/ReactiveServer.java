package dev.ratelimit.benchmarks.reactive;

import dev.ratelimit.internal.observe.DecisionCounters;
import java.lang.management.ManagementFactory;
import java.util.Map;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cloud.gateway.filter.ratelimit.KeyResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;
import reactor.core.publisher.Mono;

/** A WebFlux endpoint or a gateway, as its arguments say. */
@RestController
@EnableAutoConfiguration
public class ReactiveServer {

    private final DecisionCounters tally;

    ReactiveServer(DecisionCounters tally) {
        this.tally = tally;
    }

    /** Prints its port once it listens. */
    public static void main(String[] args) {
        System.out.println(SpringApplication.run(ReactiveServer.class, args)
                .getEnvironment()
                .getProperty("local.server.port"));
    }

    /** For Gateway's own limiter. */
    @Bean
    KeyResolver apiKey() {
        return exchange -> Mono.justOrEmpty(exchange.getRequest().getHeaders().getFirst("X-API-Key"));
    }

    @GetMapping("/api/hello")
    Mono<Map<String, String>> hello() {
        return Mono.just(Map.of("hello", "world"));
    }

    @GetMapping("/compiler")
    String compiler() {
        return Long.toString(ManagementFactory.getCompilationMXBean().getTotalCompilationTime());
    }

    @GetMapping("/fallbacks")
    String fallbacks() {
        return Long.toString(tally.fallbacks());
    }
}
