/** Small helpers with no knowledge of rate limiting. */
@NullMarked
package dev.ratelimit.internal.support;

import org.jspecify.annotations.NullMarked;
