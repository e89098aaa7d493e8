/** Requests in a WebFlux application. */
@NullMarked
package dev.ratelimit.internal.webflux;

import org.jspecify.annotations.NullMarked;
