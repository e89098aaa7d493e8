package dev.ratelimit.web;

import dev.ratelimit.Client;
import jakarta.servlet.http.HttpServletRequest;
import java.util.Optional;

/**
 * A bean that says who is calling, in place of {@code ratelimit.client.key}. It runs after Spring Security, and a
 * request keeps the client that it names. If it throws, the caller counts by address on the default plan.
 */
@FunctionalInterface
public interface ClientResolver {

    /** The caller, or empty for an anonymous one, who counts by address. */
    Optional<Client> resolve(HttpServletRequest request);
}
