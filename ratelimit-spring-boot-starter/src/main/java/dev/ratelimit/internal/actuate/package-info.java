/** What operators see and change: the two endpoints, meters and health. */
@NullMarked
package dev.ratelimit.internal.actuate;

import org.jspecify.annotations.NullMarked;
