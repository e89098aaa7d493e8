/** What Servlet and WebFlux have in common: how a request is read, and what its answer says. */
@NullMarked
package dev.ratelimit.internal.http;

import org.jspecify.annotations.NullMarked;
