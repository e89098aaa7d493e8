/** Keeps the pauses that providers ask for, and shares them between instances. */
@NullMarked
package dev.ratelimit.internal.pause;

import org.jspecify.annotations.NullMarked;
