/** Compiles rules and plans, as they were typed, into the model. */
@NullMarked
package dev.ratelimit.internal.rules;

import org.jspecify.annotations.NullMarked;
