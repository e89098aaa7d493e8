/** Redis as a backend: the connections, the buckets, and what else a fleet shares. The Lua is in the resources. */
@NullMarked
package dev.ratelimit.internal.redis;

import org.jspecify.annotations.NullMarked;
