/** What becomes of decisions: counters, the most refused callers, listeners and meters. */
@NullMarked
package dev.ratelimit.internal.observe;

import org.jspecify.annotations.NullMarked;
