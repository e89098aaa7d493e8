/** The route filter {@code RateLimited=NAME} of Spring Cloud Gateway's two servers. */
@NullMarked
package dev.ratelimit.internal.gateway;

import org.jspecify.annotations.NullMarked;
