/** What stands between requests and a shared store: a deadline, a circuit breaker and a cache of refusals. */
@NullMarked
package dev.ratelimit.internal.store.guard;

import org.jspecify.annotations.NullMarked;
