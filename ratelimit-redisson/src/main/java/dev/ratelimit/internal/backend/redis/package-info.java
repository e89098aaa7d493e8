/** Redis as a backend: live entries, notices, pauses and the fleet, beside the buckets. */
@NullMarked
package dev.ratelimit.internal.backend.redis;

import org.jspecify.annotations.NullMarked;
