/** Who is calling, on which plan, and under which key a rule counts them. */
@NullMarked
package dev.ratelimit.internal.caller;

import org.jspecify.annotations.NullMarked;
