/** What customers have used: reading it, and announcing when it reaches a share of their quota. */
@NullMarked
package dev.ratelimit.internal.usage;

import org.jspecify.annotations.NullMarked;
