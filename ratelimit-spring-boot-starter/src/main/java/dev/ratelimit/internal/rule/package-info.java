/** Immutable limits, rules and rule sets, and how they are read from text. */
@NullMarked
package dev.ratelimit.internal.rule;

import org.jspecify.annotations.NullMarked;
