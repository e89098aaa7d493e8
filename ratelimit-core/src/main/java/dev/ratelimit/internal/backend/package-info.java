/** Where instances keep what they share, and the layers in front of it. */
@NullMarked
package dev.ratelimit.internal.backend;

import org.jspecify.annotations.NullMarked;
