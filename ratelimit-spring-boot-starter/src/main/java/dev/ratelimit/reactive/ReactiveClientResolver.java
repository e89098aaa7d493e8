package dev.ratelimit.reactive;

import dev.ratelimit.Client;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/**
 * A bean that says who is calling a WebFlux application, in place of {@code ratelimit.client.key}. It runs after Spring
 * Security, and must not block. If it fails, the caller counts by address on the default plan.
 */
@FunctionalInterface
public interface ReactiveClientResolver {

    /** The caller, or empty for an anonymous one, who counts by address. */
    Mono<Client> resolve(ServerWebExchange exchange);
}
