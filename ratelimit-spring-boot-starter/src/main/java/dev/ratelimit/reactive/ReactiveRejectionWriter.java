package dev.ratelimit.reactive;

import dev.ratelimit.Decision;
import org.springframework.web.server.ServerWebExchange;
import reactor.core.publisher.Mono;

/** A bean that writes the body of every refusal in a WebFlux application. If it fails, the default body is sent. */
@FunctionalInterface
public interface ReactiveRejectionWriter {

    /** Writes the body. The status, {@code Retry-After} and the limit headers are already set. */
    Mono<Void> write(ServerWebExchange exchange, Decision decision);
}
