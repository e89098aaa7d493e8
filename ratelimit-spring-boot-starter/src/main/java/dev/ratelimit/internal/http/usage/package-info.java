/** The path at which customers read what they have used. */
@NullMarked
package dev.ratelimit.internal.http.usage;

import org.jspecify.annotations.NullMarked;
