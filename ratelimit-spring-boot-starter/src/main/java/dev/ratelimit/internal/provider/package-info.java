/** Keeps an HTTP client from repeating, by itself, a call that a provider has refused. */
@NullMarked
package dev.ratelimit.internal.provider;

import org.jspecify.annotations.NullMarked;
