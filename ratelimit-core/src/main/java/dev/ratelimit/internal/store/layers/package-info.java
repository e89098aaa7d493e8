/** What stands between the engine and a store, one concern to a layer. {@link SharedBuckets} stacks them. */
@NullMarked
package dev.ratelimit.internal.store.layers;

import org.jspecify.annotations.NullMarked;
