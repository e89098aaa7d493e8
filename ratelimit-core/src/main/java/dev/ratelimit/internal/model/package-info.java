/** Limits, plans and rules, checked and immutable. */
@NullMarked
package dev.ratelimit.internal.model;

import org.jspecify.annotations.NullMarked;
