/** Buckets behind Bucket4j's stock distributed proxies, on Redisson or on any other backend. */
@NullMarked
package dev.ratelimit.internal.store.proxy;

import org.jspecify.annotations.NullMarked;
