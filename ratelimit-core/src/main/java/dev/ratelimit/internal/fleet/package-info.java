/** The instances that share a store: which there are, what they decided in the last hour, and whom they refused. */
@NullMarked
package dev.ratelimit.internal.fleet;

import org.jspecify.annotations.NullMarked;
