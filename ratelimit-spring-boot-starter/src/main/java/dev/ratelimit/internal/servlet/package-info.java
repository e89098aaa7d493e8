/** The servlet side: which rules a request meets, who is calling, and what the response says. */
@NullMarked
package dev.ratelimit.internal.servlet;

import org.jspecify.annotations.NullMarked;
