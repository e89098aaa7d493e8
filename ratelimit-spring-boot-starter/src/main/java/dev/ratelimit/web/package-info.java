/** Beans that a servlet application may define to identify callers and to shape refusals. */
@NullMarked
package dev.ratelimit.web;

import org.jspecify.annotations.NullMarked;
