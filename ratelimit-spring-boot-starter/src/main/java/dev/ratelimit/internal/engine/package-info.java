/** The one place that decides. The filter, the aspect and the limiter bean make claims, and render what comes back. */
@NullMarked
package dev.ratelimit.internal.engine;

import org.jspecify.annotations.NullMarked;
