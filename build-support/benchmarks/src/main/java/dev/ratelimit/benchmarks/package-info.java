/** Scenarios that measure the starter, always through the {@code RateLimiter} bean or over HTTP. */
@NullMarked
package dev.ratelimit.benchmarks;

import org.jspecify.annotations.NullMarked;
