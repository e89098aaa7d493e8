/** What stands between requests and a shared store: a circuit breaker, and under it a deadline. */
@NullMarked
package dev.ratelimit.internal.store.guard;

import org.jspecify.annotations.NullMarked;
