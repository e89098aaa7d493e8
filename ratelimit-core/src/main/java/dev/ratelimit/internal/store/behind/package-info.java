/**
 * Charges that reach Redis after their request: those that a rule's tolerance lets an instance admit on its own, and
 * those that a month's limit admitted during an outage. {@link WriteBehind} decides, {@link Estimate} is what it knows
 * of one bucket, and {@link Outbox} sends.
 */
@NullMarked
package dev.ratelimit.internal.store.behind;

import org.jspecify.annotations.NullMarked;
