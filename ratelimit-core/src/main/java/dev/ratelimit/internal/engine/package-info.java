/** The one place that decides. The filter, the aspect and the limiter bean bring charges, and render the answer. */
@NullMarked
package dev.ratelimit.internal.engine;

import org.jspecify.annotations.NullMarked;
