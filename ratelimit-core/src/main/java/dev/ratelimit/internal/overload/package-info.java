/** Finds out when an instance has more requests than it can serve, and whom it should serve first. */
@NullMarked
package dev.ratelimit.internal.overload;

import org.jspecify.annotations.NullMarked;
