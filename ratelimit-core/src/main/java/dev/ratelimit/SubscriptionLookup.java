package dev.ratelimit;

import java.util.Optional;

/**
 * Finds a client's plan in the application's own data. Define one bean of this type, and it answers for requests,
 * annotated methods, the {@link RateLimiter} and the actuator alike.
 *
 * <p>Answers are kept for {@code ratelimit.client.lookup-cache}, or until {@link RateLimiter#refresh}. It is called on
 * the starter's own threads, so it has no request, transaction or security context. It may be called for several ids at
 * once, but on one instance never twice at once for the same id. A call waits for it one second at most.
 */
@FunctionalInterface
public interface SubscriptionLookup {

    /**
     * The subscription of a client, or empty if there is no such client. Throw if that cannot be told, as when the
     * database is down: the client then keeps the last answer.
     *
     * @param id as the caller presented it, so it may be invented, and may be a secret
     */
    Optional<Subscription> find(String id);
}
