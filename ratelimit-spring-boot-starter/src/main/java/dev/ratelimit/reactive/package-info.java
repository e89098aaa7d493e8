/** For WebFlux applications, and for any code that must not block. */
@NullMarked
package dev.ratelimit.reactive;

import org.jspecify.annotations.NullMarked;
