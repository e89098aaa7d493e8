/** The path at which customers read what they have used. */
@NullMarked
package dev.ratelimit.internal.servlet.usage;

import org.jspecify.annotations.NullMarked;
