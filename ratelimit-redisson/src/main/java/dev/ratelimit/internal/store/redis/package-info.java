/** Buckets in Redis, charged by one script that concurrent calls share. The script is in this package's resources. */
@NullMarked
package dev.ratelimit.internal.store.redis;

import org.jspecify.annotations.NullMarked;
