/** Tells Spring's ahead-of-time processing what is reached by name. Nothing here is loaded when an application runs. */
@NullMarked
package dev.ratelimit.internal.aot;

import org.jspecify.annotations.NullMarked;
