/** What operators change while the application runs: kept in the store, and laid over the configured rules. */
@NullMarked
package dev.ratelimit.internal.live;

import org.jspecify.annotations.NullMarked;
