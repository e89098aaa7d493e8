/** Finds {@code @RateLimited}, checks it at start-up, and applies it through Spring AOP. */
@NullMarked
package dev.ratelimit.internal.aspect;

import org.jspecify.annotations.NullMarked;
