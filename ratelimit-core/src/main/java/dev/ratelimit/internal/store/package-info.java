/** The port through which buckets are charged. It knows nothing of HTTP, plans or metrics. */
@NullMarked
package dev.ratelimit.internal.store;

import org.jspecify.annotations.NullMarked;
