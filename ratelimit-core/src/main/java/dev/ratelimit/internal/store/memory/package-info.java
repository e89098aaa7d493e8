/** The algorithms in Java. They count in this JVM's heap, or in the bytes that a store without scripts keeps. */
@NullMarked
package dev.ratelimit.internal.store.memory;

import org.jspecify.annotations.NullMarked;
