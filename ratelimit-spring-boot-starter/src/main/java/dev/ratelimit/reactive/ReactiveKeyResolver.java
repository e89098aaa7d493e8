package dev.ratelimit.reactive;

import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A bean that supplies the key part {@code bean:NAME} in a WebFlux application. It runs after Spring Security, and must
 * not block. If it fails, the caller counts by address on the default plan.
 */
@FunctionalInterface
public interface ReactiveKeyResolver {

    /** The text to count by, or empty to count by the signed-in user, or else by address. */
    Mono<String> resolve(ServerWebExchange exchange);
}
