/** Finds Redis and connects to it. */
@NullMarked
package dev.ratelimit.internal.redis;

import org.jspecify.annotations.NullMarked;
