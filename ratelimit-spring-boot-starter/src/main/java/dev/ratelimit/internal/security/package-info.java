/** Who Spring Security says is calling. The rest of the starter works without it. */
@NullMarked
package dev.ratelimit.internal.security;

import org.jspecify.annotations.NullMarked;
