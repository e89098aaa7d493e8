package dev.ratelimit.web;

import jakarta.servlet.http.HttpServletRequest;
import java.util.Optional;

/**
 * A bean that supplies the key part {@code bean:NAME}. It runs after Spring Security. If it throws, the caller counts
 * by address on the default plan.
 */
@FunctionalInterface
public interface KeyResolver {

    /** The text to count by, or empty to count by the signed-in user, or else by address. */
    Optional<String> resolve(HttpServletRequest request);
}
