/** Buckets in this JVM's heap: for one instance, for tests, and for outages of a shared store. */
@NullMarked
package dev.ratelimit.internal.store.memory;

import org.jspecify.annotations.NullMarked;
