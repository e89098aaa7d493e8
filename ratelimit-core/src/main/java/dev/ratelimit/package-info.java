/** The public API: ask a {@link dev.ratelimit.RateLimiter} and read its {@link dev.ratelimit.Decision}. */
@NullMarked
package dev.ratelimit;

import org.jspecify.annotations.NullMarked;
